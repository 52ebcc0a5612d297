// Run a tool of the mode `low-level` as a task of 2025-11-25. The SDK keeps the tasks, and serves `tasks/*`.

import { setTimeout as sleep } from "node:timers/promises";

import { reporting } from "./handlers.mjs";
import { sdk } from "./sdk.mjs";

// Long enough for a client to see the task at work, and to cancel it.
const WORK_MS = 100;
// Where the data names none. A waiting `tasks/result` looks at the store only once in each interval.
const LIFETIME = { ttl: 60_000, pollInterval: 50 };

/** The server's options for tasks; undefined in a release with none. Sessions share them, as in the SDK's example. */
export const TASK_OPTIONS = await sdk.taskOptions();

async function work(tool, handler, call, taskId) {
  const store = call.ctx.taskStore;
  if (tool.task.statusMessage) await store.updateTaskStatus(taskId, "working", tool.task.statusMessage);
  await sleep(WORK_MS);
  if (tool.asks) await store.updateTaskStatus(taskId, "input_required");
  const result = await reporting(handler)({}, { ...call, taskId });
  // Storing a result takes no message, so the reason for a failure is set before it.
  if (result.isError) await store.updateTaskStatus(taskId, "working", result.content[0].text);
  else if (tool.asks) await store.updateTaskStatus(taskId, "working");
  await store.storeTaskResult(taskId, result.isError ? "failed" : "completed", result);
}

/** Answer with a new task, whose result will be the handler's. */
export async function startTask(tool, handler, call) {
  const { statusMessage, ...lifetime } = tool.task;
  // The store goes on changing the object that it gives.
  const task = { ...(await call.ctx.taskStore.createTask({ ...LIFETIME, ...lifetime })) };
  // The store refuses to change a task that was cancelled, and a client that has gone cannot be told.
  work(tool, handler, call, task.taskId).catch(() => {});
  return { task };
}
