// The reference client on the official TypeScript SDK; docs/reference/reference-client.md gives its behaviour.
//
// It catches an error only where an ordinary caller would: around connecting, around one call, and around
// ending an HTTP session.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { addCallbacks, addHandlers, DEFAULT_CAPABILITIES, setAnswers } from "./client_callbacks.mjs";
import { call, CALL_FEATURES, Unsupported } from "./client_calls.mjs";
import { emit, emitError } from "./client_control.mjs";
import * as sdk from "./client_sdk.mjs";
import { TASK_FEATURES, taskOptions } from "./client_tasks.mjs";

const RELAY = fileURLToPath(new URL("../runtime/relay.py", import.meta.url));
// The SDK cannot be told to wait for ever, and this is the longest that a timer takes.
const NO_TIMEOUT = 2 ** 31 - 1;
const AFTER_FAILURE_MS = 100;
const ERAS = { legacy: "legacy", modern: { pin: "2026-07-28" } };
const CONNECT_FEATURES = [
  "capabilities",
  "info",
  "handlers=none",
  "handlers=raising",
  "reports_progress",
  ...TASK_FEATURES,
  // At first `connect` took no options.
  ...(sdk.Client.prototype.connect.length > 1 ? ["handshake_timeout"] : []),
  ...(sdk.http ? ["headers", "accept", "fallback"] : []),
  ...(sdk.hasEras ? ["version=legacy", "version=modern"] : []),
  ...(sdk.Store ? ["cache=default", "cache=own store", "cache=failing store"] : []),
];

function cacheOptions(kind) {
  if (kind === "own store") return { responseCacheStore: new sdk.Store({ maxEntries: 2 }), cachePartition: "caller" };
  if (kind !== "failing store") return {};
  const down = async () => {
    throw new Error("the store is down");
  };
  return { responseCacheStore: { get: down, set: down, delete: down, evict: down, clear: down } };
}

async function newClient(given) {
  const { capabilities = DEFAULT_CAPABILITIES, info, version, cache, handlers, tasks } = given;
  // 1.x knows one era, and ignores the option.
  const options = { capabilities, versionNegotiation: { mode: ERAS[version] ?? "auto" }, ...cacheOptions(cache) };
  Object.assign(options, await taskOptions(tasks, capabilities));
  const client = new sdk.Client(info ?? { name: "reference", version: "1.0.0" }, options);
  addCallbacks(client, capabilities, given);
  if (handlers !== "none") addHandlers(client, handlers === "raising");
  return client;
}

async function newTransport(setup) {
  if (setup.transport === "sse") {
    const { SSEClientTransport } = await sdk.sse();
    const headers = setup.options?.headers;
    return new SSEClientTransport(new URL(setup.url), headers && { requestInit: { headers } });
  }
  if (setup.transport === "http") {
    if (!sdk.http) throw new Error("this release has no Streamable HTTP client");
    const { StreamableHTTPClientTransport } = await sdk.http();
    const { accept, headers: own } = setup.options ?? {};
    const headers = accept ? { ...own, Accept: "application/json, text/event-stream, application/x-caller" } : own;
    return new StreamableHTTPClientTransport(new URL(setup.url), headers && { requestInit: { headers } });
  }
  const { StdioClientTransport } = await sdk.stdio();
  const args = ["-I", "-S", RELAY, setup.socket];
  return new StdioClientTransport({ command: process.env.MCP_SKEW_PYTHON, args });
}

async function connect(setup, timeout) {
  const client = await newClient(setup.options ?? {});
  const transport = await newTransport(setup);
  await client.connect(transport, { timeout });
  return { client, transport };
}

/** The SDK's guide has the caller try Streamable HTTP, and begin again over HTTP+SSE if that fails. */
const connectWithFallback = (setup, timeout) =>
  connect({ ...setup, transport: "http" }, timeout).catch(() => connect(setup, timeout));

async function perform(client, order, options) {
  let value;
  try {
    value = await call(client, order, options);
  } catch (error) {
    return error instanceof Unsupported ? emit("unsupported", { call: order.call }) : emitError(error, order.call);
  }
  emit("result", { value: value ?? null, call: order.call });
}

async function follow(next, client, options) {
  const controllers = new Map();
  const aside = [];
  for (let order = await next(); order && order.op !== "close"; order = await next()) {
    if (order.op === "cancel") {
      controllers.get(order.call).abort("by the caller");
      continue;
    }
    setAnswers(order.answers ?? {});
    if (order.call === undefined) {
      await perform(client, order, options);
    } else {
      controllers.set(order.call, new AbortController());
      aside.push(perform(client, order, { ...options, signal: controllers.get(order.call).signal }));
    }
  }
  return aside;
}

async function converse() {
  const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value ?? "null");
  const setup = await next();
  if (!setup) return;
  const timeout = setup.timeout_ms ?? NO_TIMEOUT;
  let client, transport;
  try {
    ({ client, transport } = await (setup.options?.fallback ? connectWithFallback : connect)(setup, timeout));
  } catch (error) {
    emitError(error);
    // A caller's program goes on after this, so what the SDK is still sending gets out.
    return sleep(AFTER_FAILURE_MS);
  }
  const server = {
    capabilities: client.getServerCapabilities(),
    serverInfo: client.getServerVersion(),
    instructions: client.getInstructions?.(),
  };
  emit("connected", { version: client.getNegotiatedProtocolVersion?.() ?? transport.protocolVersion ?? null, server });
  // With no cache, always ask, but remember: the SDK checks a tool's output and headers against the last list.
  const aside = await follow(next, client, { timeout, cacheMode: setup.options?.cache ? "use" : "refresh" });
  // The SDK leaves it to the caller to end an HTTP session. It also gives any error to `onerror`.
  await transport.terminateSession?.().catch(() => {});
  await client.close();
  await Promise.all(aside);
  emit("closed");
}

emit("ready", { progress: true, http: sdk.http !== null, features: [...CALL_FEATURES, ...CONNECT_FEATURES] });
await converse();
// Idle connections would keep the process alive; the callback waits for what was written before.
process.stdout.write("", () => process.exit(0));
