// The API of @modelcontextprotocol/sdk, in the shape that the reference expects.
// Features are found by looking, never by version number, and nothing is repaired.
//
// A `call` holds the low-level `server`, and the `ctx` that the SDK gave the handler.

import { noteRevision, sendQuestions } from "./handshake_era.mjs";
import { has, load } from "./installed.mjs";

export { clientCapabilities, revision } from "./handshake_era.mjs";

const part = (path) => load(`@modelcontextprotocol/sdk/${path}.js`);
const hasPart = (path) => has(`@modelcontextprotocol/sdk/dist/esm/${path}.js`);

export const { McpServer, ResourceTemplate } = await part("server/mcp");
export const { Server } = await part("server/index");
export const { completable } = await part("server/completable");
export const { UriTemplate } = await part("shared/uriTemplate");
export const { z } = await load("zod");
const types = await part("types");
export const { LATEST_PROTOCOL_VERSION, McpError: ProtocolError, UrlElicitationRequiredError } = types;

export const offers = {
  audio: "AudioContentSchema" in types,
  resource_link: "ResourceLinkSchema" in types,
  hints: "ToolAnnotationsSchema" in types,
  elicitation: "elicitInput" in Server.prototype,
  modern: false,
};

export const OPTIONS = { enforceStrictCapabilities: true };

export const prepare = noteRevision;

/** A tool goes through the older, positional method wherever that can say everything about it. */
export function tool(server, name, config, handler) {
  const { description, inputSchema, annotations, outputSchema, ...more } = config;
  const isPlain = inputSchema && !(inputSchema instanceof z.ZodType) && !outputSchema && !Object.keys(more).length;
  if (server.registerTool && !isPlain) return server.registerTool(name, config, handler);
  return server.tool(name, description, ...[inputSchema, annotations].filter(Boolean), handler);
}

export const resource = (server, ...definition) =>
  server.registerResource ? server.registerResource(...definition) : server.resource(...definition);

export function prompt(server, name, config, handler) {
  if (server.registerPrompt) return server.registerPrompt(name, config, handler);
  return server.prompt(name, config.description, ...(config.argsSchema ? [config.argsSchema] : []), handler);
}

export const optionalCompletable = (schema, complete) => completable(schema.optional(), complete);

/** What a handler is told of its request. Early releases tell it neither the `_meta` nor the id. */
export const requestOf = (ctx) => ctx;

export const notify = ({ server, ctx }, notification) =>
  ctx.sendNotification ? ctx.sendNotification(notification) : server.notification(notification);

export const LOG_MEMBERS = ["level", "data", "logger", "_meta"];

export const log = ({ server, ctx }, params) => server.sendLoggingMessage(params, ctx.sessionId);

export async function ask({ server, ctx, taskId }, tool, finish) {
  const related = taskId ? { relatedTask: { taskId } } : { relatedRequestId: ctx.requestId };
  return finish(await sendQuestions(server, related, tool));
}

export const askOnLowLevel = ask;

const REQUESTS = new Map(types.ClientRequestSchema.options.map((schema) => [schema.shape.method.value, schema]));

/** Set the low-level handler of a method, which the SDK knows by the schema of its request. */
export const handle = (server, method, handler) => server.setRequestHandler(REQUESTS.get(method), handler);

/** Serve a method that the protocol lacks. Its handler gets the params. */
export function handleOwn(server, method, params, handler) {
  server.setRequestHandler(z.object({ method: z.literal(method), params }), (request) => handler(request.params));
}

export const notFound = (uri) => new ProtocolError(-32002, "Resource not found", { uri });

/** The options by which a server keeps tasks; undefined in a release with none. */
export async function taskOptions() {
  const path = "experimental/tasks/stores/in-memory";
  if (!hasPart(path)) return undefined;
  const { InMemoryTaskMessageQueue, InMemoryTaskStore } = await part(path);
  return { taskStore: new InMemoryTaskStore(), taskMessageQueue: new InMemoryTaskMessageQueue() };
}

export async function serveStdio(build) {
  const { StdioServerTransport } = await part("server/stdio");
  await build().connect(new StdioServerTransport());
}

/** The class that serves one session; undefined in a release with no Streamable HTTP. */
export async function httpTransport() {
  if (!hasPart("server/streamableHttp")) return undefined;
  return (await part("server/streamableHttp")).StreamableHTTPServerTransport;
}
