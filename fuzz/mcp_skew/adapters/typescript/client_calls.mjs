// Make the one call of the SDK's API that an order asks for.

import { emit } from "./client_control.mjs";
import * as sdk from "./client_sdk.mjs";
import { EXTENSION_CALLS, extension } from "./client_tasks.mjs";

/** The release has no such call, or cannot take one of its arguments. */
export class Unsupported extends Error {}

/** With `wait` the SDK follows the task to its end, and it decides on one if the caller has not. */
async function callAsTask(client, { task, ...params }, options, { wait }) {
  const stream = client.experimental.tasks.callToolStream(params, undefined, { ...options, task });
  for await (const message of stream) {
    if (message.type === "error") throw message.error;
    if (message.result || !wait) return message.result ?? { task: message.task };
  }
}

async function listen(client, { notifications }, options, order) {
  const subscription = await client.listen(notifications, options);
  emit("listening", { value: subscription.honoredFilter, call: order.call });
  const how = await subscription.closed;
  if (how !== "graceful") throw new Error(`The subscription was closed: ${how}`);
  return {};
}

// These take their params whole.
const WITH_PARAMS = {
  "tools/list": (client, params, options) => client.listTools(params, options),
  "tools/call": (client, params, options, order) =>
    (params.task || order.wait ? callAsTask : sdk.callTool)(client, params, options, order),
  "prompts/list": (client, params, options) => client.listPrompts(params, options),
  "prompts/get": (client, params, options) => client.getPrompt(params, options),
  "resources/list": (client, params, options) => client.listResources(params, options),
  "resources/templates/list": (client, params, options) => client.listResourceTemplates(params, options),
  "resources/read": (client, params, options) => client.readResource(params, options),
  "resources/subscribe": (client, params, options) => client.subscribeResource(params, options),
  "resources/unsubscribe": (client, params, options) => client.unsubscribeResource(params, options),
  "completion/complete": (client, params, options) => client.complete(params, options),
  "notifications/progress": (client, params) => client.notification({ method: "notifications/progress", params }),
};
const TASKS = {
  "tasks/get": (client, { taskId }, options) => client.experimental.tasks.getTask(taskId, options),
  "tasks/result": (client, { taskId }, options) =>
    client.experimental.tasks.getTaskResult(taskId, sdk.toolResultSchema, options),
  "tasks/list": (client, params, options) => client.experimental.tasks.listTasks(params?.cursor, options),
  "tasks/cancel": (client, { taskId }, options) => client.experimental.tasks.cancelTask(taskId, options),
};
// These have no place for `_meta`.
const WITHOUT_META = {
  ping: (client, _, options) => client.ping(options),
  "logging/setLevel": (client, { level }, options) => client.setLoggingLevel(level, options),
  "notifications/roots/list_changed": (client) => client.sendRootsListChanged(),
  ...("listen" in sdk.Client.prototype && { "subscriptions/listen": listen }),
  ...(sdk.hasTasks && TASKS),
};
const CALLS = new Map(Object.entries({ ...WITH_PARAMS, ...WITHOUT_META }));

export const CALL_FEATURES = [
  ...CALLS.keys(),
  ...["call", "cancel", "answers", "timeout_ms", "_meta"],
  ...(sdk.http ? ["resume_from"] : []),
  ...(sdk.hasTasks ? ["task", "wait=tools/call"] : []),
  ...(sdk.hasEras ? ["inputResponses", "requestState"] : []),
  ...(sdk.Store ? ["cache"] : []),
];

/** What the caller gets. `usual` are the options that every call has. */
export async function call(client, order, usual) {
  const { progress = order.progress, ...rest } = order.params ?? {};
  const isProgress = order.op === "notifications/progress";
  const params = isProgress ? order.params : rest;
  const throughExtension = extension && EXTENSION_CALLS[order.op];
  if (!throughExtension && !CALLS.has(order.op)) throw new Unsupported();
  if (params._meta && (order.op in WITHOUT_META || order.op.startsWith("tasks/"))) throw new Unsupported();
  const options = { ...usual, timeout: order.timeout_ms ?? usual.timeout, cacheMode: order.cache ?? usual.cacheMode };
  // On 2026-07-28 a server may log only to a client that names a level.
  if (client.getProtocolEra?.() === "modern") params._meta = { [sdk.logLevelKey]: "debug", ...params._meta };
  if (progress) {
    options.onprogress = ({ progress, total, message }) =>
      emit("progress", { value: { progress, total, message }, call: order.call });
  }
  if (order.resume_from !== undefined) {
    options.resumptionToken = order.resume_from;
    options.onresumptiontoken = (id) => emit("resumable", { value: id, call: order.call });
  }
  if (throughExtension) return throughExtension(params, options, order);
  return CALLS.get(order.op)(client, Object.keys(params).length ? params : undefined, options, order);
}
