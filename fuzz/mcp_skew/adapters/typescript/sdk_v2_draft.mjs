// Commits that have the packages of 2.x, but serve only the handshake era, as 1.x does. No release is like this.
// They took on the API of 2.x piece by piece, so each piece is looked for by itself.

import { noteRevision, sendQuestions } from "./handshake_era.mjs";
import { load, loadPart } from "./installed.mjs";
import * as final from "./sdk_v2.mjs";

export { clientCapabilities, revision } from "./handshake_era.mjs";
// What this file defines takes the place of the same name there.
export * from "./sdk_v2.mjs";

const core = await load("@modelcontextprotocol/server");

export const ProtocolError = core.ProtocolError ?? core.McpError;

export const offers = { ...final.offers, modern: false };

export const OPTIONS = { enforceStrictCapabilities: true };

export const prepare = noteRevision;

// Some look for the completer outside `optional`, and others inside.
export const optionalCompletable = (schema, complete) =>
  core.completable(final.optionalCompletable(schema, complete), complete);

/** What a handler is told of its request, which at first was the whole context. */
export const requestOf = (ctx) => ctx.mcpReq ?? { id: ctx.requestId, _meta: ctx._meta, notify: ctx.sendNotification };

export const notify = ({ ctx }, notification) => requestOf(ctx).notify(notification);

export const LOG_MEMBERS = [...final.LOG_MEMBERS, "_meta"];

export const log = ({ server, ctx }, params) => server.sendLoggingMessage(params, ctx.sessionId);

export const ask = async ({ server, ctx }, tool, finish) =>
  finish(await sendQuestions(server, { relatedRequestId: requestOf(ctx).id }, tool));

export const askOnLowLevel = ask;

/** At first a method was known by the schema of its request, and the name was refused. */
export function handle(server, method, handler) {
  try {
    server.setRequestHandler(method, handler);
  } catch {
    const schema = core.ClientRequestSchema.options.find((one) => one.shape.method.value === method);
    server.setRequestHandler(schema, handler);
  }
}

// The way to serve a method of one's own changed too often to follow.
export const handleOwn = undefined;

export const notFound = (uri) => new ProtocolError(-32002, "Resource not found", { uri });

export async function serveStdio(build) {
  const { StdioServerTransport } = await loadPart("@modelcontextprotocol/server", "stdio");
  await build().connect(new StdioServerTransport());
}

export async function httpTransport() {
  return core.StreamableHTTPServerTransport ?? (await load("@modelcontextprotocol/node")).NodeStreamableHTTPServerTransport;
}
