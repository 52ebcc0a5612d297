// Commits that have the packages of 2.x, but serve only the handshake era, as 1.x does. No release is like this.
// They took on the API of 2.x piece by piece, so each piece is looked for by itself.

import { load, loadPart } from "./installed.mjs";
import * as final from "./sdk_v2.mjs";

export { ResourceTemplate, completable, resource, tool, z } from "./sdk_v2.mjs";

const { McpServer } = await load("@modelcontextprotocol/server");
const { completable, z } = final;

export const offers = { ...final.offers, modern: false };

export const newServer = (info) =>
  new McpServer(info, { capabilities: { logging: {} }, enforceStrictCapabilities: true });

function promptsTakeSchemas() {
  const argsSchema = z.object({});
  try {
    const specimen = newServer({ name: "specimen", version: "0" });
    return specimen.registerPrompt("specimen", { argsSchema }, () => {}).argsSchema === argsSchema;
  } catch {
    return false;
  }
}

function promptFromShape(server, name, { description, input }, handler) {
  server.registerPrompt(name, { description, argsSchema: input }, handler);
}

export const prompt = promptsTakeSchemas() ? final.prompt : promptFromShape;

// Some look for the completer outside `optional`, and others inside.
export const optionalCompletable = (complete) => completable(final.optionalCompletable(complete), complete);

/** What a handler is told of its request, which at first was the whole context. */
const requestOf = (ctx) => ctx.mcpReq ?? { id: ctx.requestId, _meta: ctx._meta, notify: ctx.sendNotification };

export const log = (server, ctx, level, data) => server.server.sendLoggingMessage({ level, data }, ctx.sessionId);

export const progressToken = (ctx) => requestOf(ctx)._meta?.progressToken;

export const notify = (ctx, notification) => requestOf(ctx).notify(notification);

const ASKERS = { sampling: "createMessage", elicit: "elicitInput", roots: "listRoots" };

export async function ask(server, ctx, kind, params, finish) {
  return finish(await server.server[ASKERS[kind]](params, { relatedRequestId: requestOf(ctx).id }));
}

export async function serveStdio(build) {
  const { StdioServerTransport } = await loadPart("@modelcontextprotocol/server", "stdio");
  await build().connect(new StdioServerTransport());
}

export async function httpTransport() {
  const { StreamableHTTPServerTransport } = await load("@modelcontextprotocol/server");
  return StreamableHTTPServerTransport ?? (await load("@modelcontextprotocol/node")).NodeStreamableHTTPServerTransport;
}
