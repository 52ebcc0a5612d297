// What the reference's tools do on either level of the API. A handler takes the arguments and the `call`.

import { setTimeout as sleep } from "node:timers/promises";

import { sdk } from "./sdk.mjs";

const MAX_NAP_MS = 300;
const MAX_STEPS = 5;
const URL_REQUIRED = -32042;

export const LOG = "notifications/message";
export const PROGRESS = "notifications/progress";

export const say = (text) => ({ content: [{ type: "text", text }] });
export const sayAsJson = (value) => say(JSON.stringify(value));
export const complaint = (text) => ({ ...say(text), isError: true });
export const clamp = (value, least, most) => (value < least ? least : value > most ? most : value);

export const echo = ({ text }) => say(text);

export async function nap({ ms }) {
  // Most generated numbers are out of range, and sleeping on each would only slow a run.
  const taken = ms >= 0 && ms <= MAX_NAP_MS ? ms : 0;
  if (taken) await sleep(taken);
  return say(`Slept ${taken} ms.`);
}

async function reportProgress(call, params) {
  const progressToken = call.meta?.progressToken;
  if (progressToken !== undefined) await sdk.notify(call, { method: PROGRESS, params: { progressToken, ...params } });
}

export async function count({ steps }, call) {
  const total = clamp(steps, 0, MAX_STEPS);
  for (let progress = 1; progress <= total; progress++) await reportProgress(call, { progress, total });
  return say(`Counted to ${total}.`);
}

export const notifying = (tool, log) => async (_given, call) => {
  for (const { method, params } of tool.notifies) await (method === LOG ? log : reportProgress)(call, params);
  return tool.result;
};

export const raising = (message) => () => {
  throw new Error(message);
};

/** On the low level, put what goes wrong in a tool into its result, but for the protocol error that it declares. */
export const reporting = (handler, declared) => async (given, call) => {
  try {
    return await handler(given, call);
  } catch (error) {
    if (declared && error.code === declared.code) throw error;
    return complaint(error.message);
  }
};

/** False if the release has never heard of what the tool needs or returns. */
export function isExpressible({ requires = {}, result }) {
  if (requires.capabilities?.elicitation && !sdk.offers.elicitation) return false;
  if (result?.content.some(({ type }) => sdk.offers[type] === false)) return false;
  return (requires.since ?? "") <= sdk.LATEST_PROTOCOL_VERSION;
}

/** The SDK leaves it to the author to use nothing that the client's revision lacks. */
export function requireRevision(call, { since, until }) {
  const revision = sdk.revision(call) ?? "";
  if (revision < (since ?? "") || revision > (until ?? revision)) {
    throw new Error("The revision lacks what this tool needs.");
  }
}

export const rejecting = ({ error, requires = {} }) => (_given, call) => {
  requireRevision(call, requires);
  if (error.code !== URL_REQUIRED) throw new sdk.ProtocolError(error.code, error.message, error.data);
  if (!sdk.clientCapabilities(call)?.elicitation?.url) throw new Error("The client cannot open a page.");
  throw new sdk.UrlElicitationRequiredError(error.data.elicitations, error.message);
};

/** The three plainest tools that ask sum up the answer. The others repeat the answers whole. */
const SUMMARIES = {
  ask_model: ({ answer }) => say(`The model sent ${answer.content?.type}.`),
  ask_roots: ({ answer }) => say(`Roots: ${answer.roots.length}.`),
  ask_user: ({ answer }) => say(`The user chose to ${answer.action}.`),
};

/** `ask` is the SDK's way to ask on one level, and `form` a zod object for releases that take one. */
export function asking({ name, value }, ask, form) {
  const tool = { ...value, form, keepsState: !(name in SUMMARIES) };
  return (_given, call) => {
    requireRevision(call, tool.requires);
    return ask(call, tool, SUMMARIES[name] ?? sayAsJson);
  };
}

/** Tell those who listen on 2026-07-28 over HTTP, where a server lives for one request and cannot reach them. */
export function publish(notifier, { method, params }) {
  if (method === "notifications/resources/updated") notifier.resourceUpdated(params.uri);
  else notifier[`${method.split("/")[1]}Changed`]();
}
