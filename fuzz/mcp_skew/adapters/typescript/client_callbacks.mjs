// What the reference client does when its SDK calls back: report the call, and answer it as it was told to.

import { emit } from "./client_control.mjs";
import * as sdk from "./client_sdk.mjs";
import { startTask } from "./client_tasks.mjs";

const HOLD_MS = 250;
// By capability: the method, the usual answer, and what is usually declared.
const SERVED = {
  sampling: [
    "sampling/createMessage",
    { role: "assistant", content: { type: "text", text: "Hello." }, model: "reference" },
    {},
  ],
  roots: ["roots/list", { roots: [{ uri: "file:///reference", name: "reference" }] }, { listChanged: true }],
  // The one answer that is lawful whatever the form asks for.
  elicitation: ["elicitation/create", { action: "decline" }, {}],
};
const known = Object.entries(SERVED).filter(([, [method]]) => sdk.handlerKey(method));

export const DEFAULT_CAPABILITIES = Object.fromEntries(known.map(([name, [, , declared]]) => [name, declared]));

let answers = {};
const releases = [];

/** By method, what the callbacks do until the caller's next call. */
export function setAnswers(told) {
  for (const release of releases.splice(0)) release("next call");
  answers = told;
}

async function hold(signal) {
  const until = await new Promise((release) => {
    releases.push(release);
    setTimeout(release, HOLD_MS, "time");
    if (signal?.aborted) release("cancelled");
    signal?.addEventListener("abort", () => release("cancelled"));
  });
  emit("held", { value: until });
}

async function reportProgress(client, progressToken, _meta) {
  for (const progress of progressToken === undefined ? [] : [1, 2]) {
    await client.notification({ method: "notifications/progress", params: { progressToken, progress, _meta } });
  }
}

/** `options` are those of the first order. */
export function addCallbacks(client, capabilities, options) {
  for (const [, [method, usual]] of known.filter(([name]) => name in capabilities)) {
    client.setRequestHandler(sdk.handlerKey(method), ({ params }, context) => {
      async function give(tag) {
        emit("asked", { value: { method, params: params ?? null } });
        const answer = answers[method] ?? {};
        if (options.reports_progress) await reportProgress(client, params?._meta?.progressToken, tag);
        if ("hold" in answer) await hold(sdk.signalOf(context));
        if ("raise" in answer) throw new Error(answer.raise);
        if ("error" in answer) throw new sdk.ProtocolError(answer.error.code, answer.error.message, answer.error.data);
        return answer.result ?? usual;
      }
      return options.tasks === "run" && params?.task ? startTask(context, params.task, give) : give();
    });
  }
}

export function addHandlers(client, raises) {
  const report = (event, value) => {
    emit(event, { value });
    if (raises) throw new Error("the handler failed");
  };
  client.setNotificationHandler(sdk.handlerKey("notifications/message"), ({ params }) => report("log", params));
  client.fallbackNotificationHandler = async ({ method, params }) =>
    report("notified", { method, params: params ?? null });
  client.onerror = (error) => emit("stream-error", { value: String(error) });
}
