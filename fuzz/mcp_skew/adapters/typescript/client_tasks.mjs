// The reference client's two parts in tasks: running its answers as those of 2025-11-25, and using the extension.

import { setTimeout as sleep } from "node:timers/promises";

import { has, load, loadIfExported } from "./installed.mjs";

const V2 = "@modelcontextprotocol/client";
const STORE = "experimental/tasks/stores/in-memory.js";
// Long enough for a server to see the task at work, and to cancel it.
const WORK_MS = 100;
// A waiting `tasks/result` looks at the store only once in each interval.
const POLL_INTERVAL = 50;
const CAPABILITY = { list: {}, cancel: {}, requests: { sampling: { createMessage: {} }, elicitation: { create: {} } } };

const extensionApi = has(V2) && (await loadIfExported(V2, "ext/tasks"));
const hasStore = !has(V2) && has(`@modelcontextprotocol/sdk/dist/esm/${STORE}`);

export const TASK_FEATURES = [
  ...(hasStore ? ["tasks=run"] : []),
  ...(extensionApi ? ["tasks=extension", "wait=tasks/get"] : []),
];

/** The client's extension, once it has been given one. */
export let extension;

/** What the option `tasks` adds to the client's own options. */
export async function taskOptions(kind, capabilities) {
  if (kind === "extension") return { extensions: [(extension = new extensionApi.TasksClientExtension())] };
  if (kind !== "run") return {};
  const { InMemoryTaskStore } = await load(`@modelcontextprotocol/sdk/${STORE}`);
  return { taskStore: new InMemoryTaskStore(), capabilities: { ...capabilities, tasks: CAPABILITY } };
}

async function callTool(params, options) {
  const { task, result } = await extension.callTool(params, options);
  return task ?? result;
}

export const EXTENSION_CALLS = {
  "tools/call": callTool,
  "tasks/get": ({ taskId }, options, { wait }) => extension[wait ? "waitFor" : "get"](taskId, options),
  "tasks/update": ({ taskId, inputResponses }, options) => extension.update(taskId, inputResponses, options),
  "tasks/cancel": ({ taskId }, options) => extension.cancel(taskId, options),
};

async function work(store, taskId, answer) {
  await sleep(WORK_MS);
  if ((await store.getTask(taskId)).status === "cancelled") return;
  let result;
  try {
    result = await answer({ "io.modelcontextprotocol/related-task": { taskId } });
  } catch (error) {
    // The store has a place only for results.
    return store.updateTaskStatus(taskId, "failed", error.message);
  }
  await store.storeTaskResult(taskId, "completed", result);
}

/** Answer with a new task. `answer` takes the `_meta` that ties a message to it, and gives its result. */
export async function startTask({ taskStore }, { ttl }, answer) {
  // The store goes on changing the object that it gives.
  const task = { ...(await taskStore.createTask({ ttl, pollInterval: POLL_INTERVAL })) };
  // The store refuses to change a task that was cancelled, and a server that has gone cannot be told.
  work(taskStore, task.taskId, answer).catch(() => {});
  return { task };
}
