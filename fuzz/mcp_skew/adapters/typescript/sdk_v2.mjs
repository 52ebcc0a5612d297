// The high-level API of @modelcontextprotocol/server, in the shape that reference.mjs expects.

import { load } from "./installed.mjs";

const { McpServer, ResourceTemplate, completable, inputRequired, inputResponse } = await load(
  "@modelcontextprotocol/server",
);
const { z } = await load("zod");
export { ResourceTemplate, completable, z };

export const offers = { audio: true, link: true, output: true, elicitation: true, logging: true, modern: true };

export function newServer(info, era) {
  // The SDK serves subscriptions/listen itself, but leaves the older resources/subscribe to the author.
  const resources = era === "modern" ? { resources: { subscribe: true } } : {};
  return new McpServer(info, { capabilities: { logging: {}, ...resources } });
}

const object = (shape) => shape && z.object(shape);

export function tool(server, name, { description, input, output }, handler) {
  const schemas = { inputSchema: object(input), outputSchema: object(output) };
  server.registerTool(name, { description, ...schemas, annotations: { readOnlyHint: true } }, handler);
}

export const resource = (server, ...definition) => server.registerResource(...definition);

export function prompt(server, name, { description, input }, handler) {
  server.registerPrompt(name, { description, argsSchema: object(input) }, handler);
}

export const optionalCompletable = (complete) => completable(z.string(), complete).optional();

export const log = (_server, ctx, level, data) => ctx.mcpReq.log(level, data);

export const progressToken = (ctx) => ctx.mcpReq._meta?.progressToken;

export const notify = (ctx, notification) => ctx.mcpReq.notify(notification);

const ASKERS = { sampling: "createMessage", elicit: "elicit", roots: "listRoots" };

/** For a client of the handshake era, the SDK turns this into a request and calls the handler again. */
export function ask(_server, ctx, kind, params, finish) {
  const answer = inputResponse(ctx.mcpReq.inputResponses, "answer");
  if (answer.kind === kind) return finish(answer.result ?? answer);
  return inputRequired({ inputRequests: { answer: inputRequired[ASKERS[kind]](params) } });
}

/** Over HTTP a server lives for one request, so listeners are reached through the handler's `notifier`. */
export async function announce(server, { era, notifier }, uri) {
  if (notifier) {
    notifier.toolsChanged();
    notifier.promptsChanged();
    notifier.resourcesChanged();
    notifier.resourceUpdated(uri);
    return;
  }
  await server.server.sendToolListChanged();
  await server.server.sendPromptListChanged();
  await server.server.sendResourceListChanged();
  if (era === "modern") await server.server.sendResourceUpdated({ uri });
}

export async function serveStdio(build) {
  (await load("@modelcontextprotocol/server/stdio")).serveStdio(build);
}
