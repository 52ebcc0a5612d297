// The high-level API of @modelcontextprotocol/sdk, in the shape that reference.mjs expects.
// Features are found by looking, never by version number, and nothing is repaired.

import { has, load } from "./installed.mjs";

const { McpServer, ResourceTemplate } = await load("@modelcontextprotocol/sdk/server/mcp.js");
const { completable } = await load("@modelcontextprotocol/sdk/server/completable.js");
const types = await load("@modelcontextprotocol/sdk/types.js");
const { z } = await load("zod");
export { ResourceTemplate, completable, z };

const specimen = new McpServer({ name: "specimen", version: "0" });

export const offers = {
  audio: "AudioContentSchema" in types,
  link: "ResourceLinkSchema" in types,
  output: "registerTool" in specimen,
  elicitation: "elicitInput" in specimen.server,
  // Earlier releases leave logging/setLevel to a low-level handler, so declaring logging would be our fault.
  logging: "isMessageIgnored" in specimen.server,
  modern: false,
};

export function newServer(info) {
  const capabilities = offers.logging ? { logging: {} } : {};
  return new McpServer(info, { capabilities, enforceStrictCapabilities: true });
}

export function tool(server, name, { description, input, output }, handler) {
  if (offers.output) {
    const annotations = { readOnlyHint: true };
    server.registerTool(name, { description, inputSchema: input, outputSchema: output, annotations }, handler);
  } else {
    server.tool(name, description, ...(input ? [input] : []), handler);
  }
}

export const resource = (server, ...definition) => server.resource(...definition);

export function prompt(server, name, { description, input }, handler) {
  server.prompt(name, description, ...(input ? [input] : []), handler);
}

export const optionalCompletable = (complete) => completable(z.string().optional(), complete);

export const log = (server, extra, level, data) =>
  server.server.sendLoggingMessage({ level, data }, extra.sessionId);

export const progressToken = (extra) => extra._meta?.progressToken;

export const notify = (extra, notification) => extra.sendNotification(notification);

const ASKERS = { sampling: "createMessage", elicit: "elicitInput", roots: "listRoots" };

export async function ask(server, extra, kind, params, finish) {
  return finish(await server.server[ASKERS[kind]](params, { relatedRequestId: extra.requestId }));
}

export async function serveStdio(build) {
  const { StdioServerTransport } = await load("@modelcontextprotocol/sdk/server/stdio.js");
  await build().connect(new StdioServerTransport());
}

/** The class that serves one session; undefined in a release with no Streamable HTTP. */
export async function httpTransport() {
  if (!has("@modelcontextprotocol/sdk/dist/esm/server/streamableHttp.js")) return undefined;
  return (await load("@modelcontextprotocol/sdk/server/streamableHttp.js")).StreamableHTTPServerTransport;
}
