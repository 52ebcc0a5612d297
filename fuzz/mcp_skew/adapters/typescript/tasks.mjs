// Run a tool of the mode `low-level` as a task: of 2025-11-25, or of the extension that took their place.
// The SDK keeps the tasks, and serves `tasks/*`.

import { setTimeout as sleep } from "node:timers/promises";

import { reporting } from "./handlers.mjs";
import { sdk } from "./sdk.mjs";

// Long enough for a client to see the task at work, and to cancel it.
const WORK_MS = 100;
const INTERNAL_ERROR = -32603;
// Where the data names none. A waiting `tasks/result` looks at the store only once in each interval.
const LIFETIME = { ttl: 60_000, pollInterval: 50 };

/** The server's options for tasks; undefined in a release with none. Sessions share them, as in the SDK's example. */
export const TASK_OPTIONS = await sdk.taskOptions();
/** The SDK's part for the extension; undefined in a release with none. */
const EXTENSION_API = await sdk.tasksExtensionApi?.();
/** Over HTTP a server lives for one request, so all share it. */
export const EXTENSION = EXTENSION_API && new EXTENSION_API.TasksExtension(new EXTENSION_API.InMemoryTaskStore());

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

/** The SDK leaves it to the author which calls become tasks, and refuses one that the client cannot take. */
export const isForExtension = (tool, { ctx }) =>
  EXTENSION && tool.task && (tool.execution.taskSupport === "required" || EXTENSION_API.declaresTasksExtension(ctx));

async function workForExtension(tool, handler, call) {
  const { task } = call;
  if (tool.task.statusMessage) await task.status(tool.task.statusMessage);
  await sleep(WORK_MS);
  try {
    await task.complete(await handler({}, call));
  } catch (error) {
    // The work is the author's own, and this is the error that the SDK makes of an exception in a plain call.
    await task.fail({ code: INTERNAL_ERROR, message: error.message });
  }
}

export async function startExtensionTask(tool, handler, call) {
  const { ttl: ttlMs, pollInterval: pollIntervalMs } = tool.task;
  const created = await EXTENSION.create(call.ctx, { ttlMs, pollIntervalMs });
  void workForExtension(tool, handler, { ...call, task: EXTENSION.store.handle(created.taskId) });
  return created;
}
