// The reference client on the official TypeScript SDK; docs/reference-client.md gives its behaviour.
//
// It catches an error only where an ordinary caller would: around connecting, and around one call.

import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import * as sdk from "./client_sdk.mjs";

const RELAY = fileURLToPath(new URL("../runtime/relay.py", import.meta.url));
// The SDK cannot be told to wait for ever, and this is the longest that a timer takes.
const NO_TIMEOUT = 2 ** 31 - 1;
const ANSWERS = {
  sampling: [
    "sampling/createMessage",
    { role: "assistant", content: { type: "text", text: "Hello." }, model: "reference" },
  ],
  roots: ["roots/list", { roots: [{ uri: "file:///reference", name: "reference" }] }],
  // The one answer that is lawful whatever the form asks for.
  elicitation: ["elicitation/create", { action: "decline" }],
};
const CALLS = new Map([
  ["ping", (client, _, options) => client.ping(options)],
  ["tools/list", (client, params, options) => client.listTools(params, options)],
  ["tools/call", sdk.callTool],
  ["prompts/list", (client, params, options) => client.listPrompts(params, options)],
  ["prompts/get", (client, params, options) => client.getPrompt(params, options)],
  ["resources/list", (client, params, options) => client.listResources(params, options)],
  ["resources/templates/list", (client, params, options) => client.listResourceTemplates(params, options)],
  ["resources/read", (client, params, options) => client.readResource(params, options)],
  ["completion/complete", (client, params, options) => client.complete(params, options)],
]);

const emit = (event, members) => process.stdout.write(`${JSON.stringify({ event, ...members })}\n`);
const emitError = (error) =>
  emit("error", { error: String(error), code: Number.isInteger(error?.code) ? error.code : null, data: error?.data });

function newClient() {
  const offered = Object.entries(ANSWERS).filter(([, [method]]) => sdk.handlerKey(method));
  const capabilities = Object.fromEntries(offered.map(([capability]) => [capability, {}]));
  // 1.x knows one era, and ignores the option.
  const options = { capabilities, versionNegotiation: { mode: "auto" } };
  const client = new sdk.Client({ name: "reference", version: "1.0.0" }, options);
  for (const [, [method, answer]] of offered) {
    client.setRequestHandler(sdk.handlerKey(method), async ({ params }) => {
      emit("asked", { value: { method, params: params ?? null } });
      return answer;
    });
  }
  client.setNotificationHandler(sdk.handlerKey("notifications/message"), ({ params }) => {
    emit("log", { value: params });
  });
  client.fallbackNotificationHandler = async ({ method, params }) => {
    emit("notified", { value: { method, params: params ?? null } });
  };
  client.onerror = (error) => emit("stream-error", { value: String(error) });
  return client;
}

async function newTransport(setup) {
  if (setup.transport === "http") {
    if (!sdk.http) throw new Error("this release has no Streamable HTTP client");
    const { StreamableHTTPClientTransport } = await sdk.http();
    return new StreamableHTTPClientTransport(new URL(setup.url));
  }
  const { StdioClientTransport } = await sdk.stdio();
  const args = ["-I", "-S", RELAY, setup.socket];
  return new StdioClientTransport({ command: process.env.MCP_SKEW_PYTHON, args });
}

async function perform(client, order, timeout) {
  const call = CALLS.get(order.op);
  if (!call) return emit("unsupported");
  const { progress = order.progress, ...params } = order.params ?? {};
  // On 2026-07-28 a server may log only to a client that names a level.
  if (client.getProtocolEra?.() === "modern") params._meta = { [sdk.logLevelKey]: "debug" };
  // Always ask, but remember: the SDK checks a tool's output and headers against the last list.
  const options = { timeout, cacheMode: "refresh" };
  if (progress) {
    options.onprogress = ({ progress, total, message }) => emit("progress", { value: { progress, total, message } });
  }
  let value;
  try {
    value = await call(client, Object.keys(params).length ? params : undefined, options);
  } catch (error) {
    return emitError(error);
  }
  emit("result", { value });
}

async function converse() {
  const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value ?? "null");
  const setup = await next();
  if (!setup) return;
  const timeout = setup.timeout_ms ?? NO_TIMEOUT;
  const client = newClient();
  let transport;
  try {
    transport = await newTransport(setup);
    await client.connect(transport, { timeout });
  } catch (error) {
    return emitError(error);
  }
  const server = {
    capabilities: client.getServerCapabilities(),
    serverInfo: client.getServerVersion(),
    instructions: client.getInstructions?.(),
  };
  emit("connected", { version: client.getNegotiatedProtocolVersion?.() ?? transport.protocolVersion ?? null, server });
  for (let order = await next(); order && order.op !== "close"; order = await next()) {
    await perform(client, order, timeout);
  }
  // The SDK leaves it to the caller to end an HTTP session.
  await transport.terminateSession?.().catch(() => {});
  await client.close();
  emit("closed");
}

emit("ready", { progress: true, http: sdk.http !== null });
await converse();
// Idle connections would keep the process alive; the callback waits for what was written before.
process.stdout.write("", () => process.exit(0));
