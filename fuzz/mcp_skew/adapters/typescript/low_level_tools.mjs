// The tools of the mode `low-level`. On this level the author checks the arguments and chooses the error codes.

import { census } from "./census.mjs";
import { TOOLS, omissions } from "./declared.mjs";
import * as handlers from "./handlers.mjs";
import { sdk } from "./sdk.mjs";
import { EXTENSION, TASK_OPTIONS, isForExtension, startExtensionTask, startTask } from "./tasks.mjs";

const { asking, complaint, isExpressible, notifying, publish, raising, rejecting, reporting, sayAsJson } = handlers;

const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;
const LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
const FIRST_REVISION_WITH = { audio: "2025-03-26", resource_link: "2025-06-18" };
const ASKING = ["ask_user", "ask_both", "enquiry"];

async function log(call, params) {
  const least = call.era === "modern" ? sdk.requestedLevel(call) : call.client.level;
  if (least && LEVELS.indexOf(params.level) >= LEVELS.indexOf(least)) {
    await sdk.notify(call, { method: handlers.LOG, params });
  }
}

const announcing = ({ announces, result }) => async (_given, { server, era, notifier, client }) => {
  for (const change of announces) {
    const { uri } = change.params;
    if (notifier) publish(notifier, change);
    // On 2026-07-28 the SDK knows who listens.
    else if (!uri || era === "modern" || client.subscriptions.has(uri)) await server.notification(change);
  }
  return result;
};

const returning = ({ result }) => (_given, call) => {
  for (const { type } of result.content) handlers.requireRevision(call, { since: FIRST_REVISION_WITH[type] });
  return result;
};

function omitted(_given, { notifier }) {
  // The SDK's notifier takes no more than the URI.
  if (notifier) for (const one of TOOLS.at("announce", "announces").parts()) one.at("params").omit("_meta");
  return sayAsJson(omissions());
}

/** Undefined for a tool that this mode leaves out, or that this release cannot have. */
function handlerOf(tool) {
  const { name, value } = tool;
  const { echo, nap, count } = handlers;
  const written = { echo, nap, count, omitted, census: () => sayAsJson(census()) };
  if (name in written) return written[name];
  if (value.inputSchema || name === "detach" || value.transient || !isExpressible(value)) return undefined;
  if (value.task && !TASK_OPTIONS && !EXTENSION) return undefined;
  if (value.asks) return ASKING.includes(name) ? reporting(asking(tool, sdk.askOnLowLevel)) : undefined;
  // This one is left to the SDK, to see what it makes of an exception.
  if (value.raises) return raising(value.raises);
  if (value.complains) return () => complaint(value.complains);
  if (value.error) return reporting(rejecting(value), value.error);
  if (value.announces) return announcing(value);
  if (value.notifies) return notifying(value, log);
  return value.result && reporting(returning(value));
}

const HANDLERS = new Map(TOOLS.parts().map((tool) => [tool.name, handlerOf(tool)]));

export const SERVED_TOOLS = TOOLS.parts().filter((tool) => HANDLERS.get(tool.name) || tool.omit());

const IS_OF_TYPE = { string: (value) => typeof value === "string", integer: Number.isInteger };

export function callTool({ name, arguments: sent = {}, task, _meta }, call) {
  const handler = HANDLERS.get(name);
  if (!handler) throw new sdk.ProtocolError(INVALID_PARAMS, "Unknown tool");
  const tool = TOOLS.value[name];
  if (isForExtension(tool, call)) return startExtensionTask(tool, handler, call);
  // A server that declares no tasks serves such a request as any other.
  const isTask = Boolean(TASK_OPTIONS && task);
  const support = tool.execution?.taskSupport ?? "forbidden";
  if (support === (isTask ? "forbidden" : "required")) {
    throw new sdk.ProtocolError(METHOD_NOT_FOUND, `For this tool a task is ${support}`);
  }
  const given = {};
  for (const [key, schema] of Object.entries(tool.inputSchema?.properties ?? {})) {
    given[key] = Object.hasOwn(sent, key) ? sent[key] : schema.default;
    if (!IS_OF_TYPE[schema.type](given[key])) return complaint(`The argument ${key} must be of type ${schema.type}.`);
  }
  return isTask ? startTask(tool, handler, call) : handler(given, { ...call, meta: _meta });
}
