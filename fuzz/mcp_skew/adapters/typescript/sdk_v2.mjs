// The API of @modelcontextprotocol/server, in the shape that the reference expects.
//
// A `call` holds the low-level `server`, the `ctx` that the SDK gave the handler, and the `era` that is served.

import { SERVER } from "./declared.mjs";
import { conclude, sendQuestions } from "./handshake_era.mjs";
import { load, loadIfExported } from "./installed.mjs";

const core = await load("@modelcontextprotocol/server");
const { acceptedContent, inputRequired, inputResponse } = core;

export const { McpServer, ResourceTemplate, Server, UriTemplate, completable } = core;
export const { LATEST_PROTOCOL_VERSION, ProtocolError, UrlElicitationRequiredError } = core;
export const { z } = await load("zod");

export const offers = { audio: true, resource_link: true, hints: true, elicitation: true, modern: true };

export const OPTIONS = {};

export function prepare() {}

export const tool = (server, ...definition) => server.registerTool(...definition);

export const resource = (server, ...definition) => server.registerResource(...definition);

export const prompt = (server, ...definition) => server.registerPrompt(...definition);

export const optionalCompletable = (schema, complete) => completable(schema, complete).optional();

export const requestOf = (ctx) => ctx.mcpReq;

export const revision = ({ server }) => server.getNegotiatedProtocolVersion();

export const clientCapabilities = ({ server, ctx }) =>
  ctx.mcpReq.envelope?.[core.CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities();

/** The lowest level that a request of 2026-07-28 wants logged. */
export const requestedLevel = ({ ctx }) => ctx.mcpReq.envelope?.[core.LOG_LEVEL_META_KEY];

export const notify = ({ ctx }, notification) => ctx.mcpReq.notify(notification);

export const LOG_MEMBERS = ["level", "data", "logger"];

export const log = ({ ctx }, { level, data, logger }) => ctx.mcpReq.log(level, data, logger);

const KINDS = { "sampling/createMessage": "sampling", "elicitation/create": "elicit", "roots/list": "roots" };

/** `form`, a zod object, takes the place of the question's JSON Schema. */
function inputRequest({ method, params }, form, era) {
  if (method === "sampling/createMessage") return inputRequired.createMessage(params);
  if (method === "roots/list") return { ...inputRequired.listRoots(), ...(params && { params }) };
  if (params.mode !== "url") return inputRequired.elicit({ ...params, ...(form && { requestedSchema: form }) });
  const { elicitationId, ...withoutId } = params;
  return inputRequired.elicitUrl(era === "modern" ? withoutId : params);
}

const validators = new Map();

/** Compiling one is slow, so it waits for its first use. */
function validatorOf(requestedSchema) {
  if (!validators.has(requestedSchema)) validators.set(requestedSchema, core.fromJsonSchema(requestedSchema));
  return validators.get(requestedSchema);
}

/** The SDK leaves it to the handler to have a filled form checked. */
function answerTo(key, { params }, responses, form) {
  if (!params?.requestedSchema || responses[key].action !== "accept") return responses[key];
  const content = acceptedContent(responses, key, form ?? validatorOf(params.requestedSchema));
  if (!content) throw new Error("The answer does not fit the form.");
  return { ...responses[key], content };
}

/** For a client of the handshake era, the SDK turns the questions into requests and calls the handler again. */
export async function ask({ server, ctx, era }, { asks, concludes, form, keepsState }, finish) {
  const { id, inputResponses } = ctx.mcpReq;
  const requestState = keepsState ? SERVER.value.requestState : undefined;
  const questions = Object.entries(asks);
  const isAnswered = ([key, { method }]) => inputResponse(inputResponses, key).kind === KINDS[method];
  if (!questions.every(isAnswered) || (keepsState && ctx.mcpReq.requestState() !== requestState)) {
    const inputRequests = Object.fromEntries(questions.map(([key, one]) => [key, inputRequest(one, form, era)]));
    return inputRequired({ inputRequests, requestState });
  }
  if (concludes && era !== "modern") await conclude(server, { relatedRequestId: id }, concludes);
  const answers = questions.map(([key, one]) => [key, answerTo(key, one, inputResponses, form)]);
  return finish(Object.fromEntries(answers));
}

async function askInTask(task, { asks }, finish) {
  const questions = Object.entries(asks);
  const responses = await task.requireInput(Object.fromEntries(questions.map(([key, one]) => [key, inputRequest(one)])));
  return finish(Object.fromEntries(questions.map(([key, one]) => [key, answerTo(key, one, responses)])));
}

/** In the handshake era this sends the requests itself, which is the SDK's other way to ask. */
export async function askOnLowLevel(call, tool, finish) {
  if (call.task) return askInTask(call.task, tool, finish);
  if (call.era === "modern") return ask(call, tool, finish);
  return finish(await sendQuestions(call.server, { relatedRequestId: call.ctx.mcpReq.id }, tool));
}

export const handle = (server, method, handler) => server.setRequestHandler(method, handler);

/** Serve a method that the protocol lacks. Its handler gets the params. */
export const handleOwn = (server, method, params, handler) => server.setRequestHandler(method, { params }, handler);

export const notFound = (uri) => new core.ResourceNotFoundError(uri);

/** 2.x has no tasks of 2025-11-25, only the extension that took their place. */
export function taskOptions() {}

export const tasksExtensionApi = () => loadIfExported("@modelcontextprotocol/server", "ext/tasks");

export async function serveStdio(build) {
  (await load("@modelcontextprotocol/server/stdio")).serveStdio(build);
}
