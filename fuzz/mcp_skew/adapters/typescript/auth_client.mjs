// The reference client with the SDK's OAuth support. docs/reference/reference-client.md gives its behaviour.
//
// The SDK sends the user away and fails the call. It is the caller who finishes the flow and tries again.

import { createInterface } from "node:readline";

import { providerOf } from "./auth_provider.mjs";
import { emit, emitError } from "./client_control.mjs";
import * as sdk from "./client_sdk.mjs";
import { has, load } from "./installed.mjs";

const V1 = "@modelcontextprotocol/sdk";
const V2 = "@modelcontextprotocol/client";
// The SDK cannot be told to wait for ever, and this is the longest that a timer takes.
const OPTIONS = { timeout: 2 ** 31 - 1 };
const MOST_FLOWS = 3;

const part = (name) => (has(`${V1}/dist/esm/client/${name}.js`) ? load(`${V1}/client/${name}.js`) : {});
const oauth = has(V2) ? await load(V2) : { ...(await part("auth")), ...(await part("auth-extensions")) };
const takesCallback = "IssuerMismatchError" in oauth;
let stored = {};

function newProvider({ metadata, preset, ...more }) {
  if (!metadata.grant_types.includes("client_credentials")) return providerOf({ metadata, preset, ...more }, stored);
  const { client_id: clientId, client_secret: clientSecret, issuer: expectedIssuer } = preset;
  return new oauth.ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer, scope: metadata.scope });
}

/** As a caller's logging might, it adds headers to each request and keeps a copy of the latest error response. */
function stampingFetch(stamp) {
  return async (url, init) => {
    const headers = new Headers(init?.headers);
    for (const [name, value] of Object.entries(stamp)) headers.set(name, value);
    const response = await fetch(url, { ...init, headers });
    if (!response.ok) stampingFetch.latestError = response.clone();
    return response;
  };
}

class Connection {
  constructor(order) {
    this.order = order;
    this.provider = newProvider(order.auth);
  }

  async open() {
    const { transport: kind, url, auth } = this.order;
    const { StreamableHTTPClientTransport, SSEClientTransport } = await sdk[kind]();
    const options = { authProvider: this.provider, ...(auth.headers && { requestInit: { headers: auth.headers } }) };
    if (auth.stamp) options.fetch = stampingFetch(auth.stamp);
    await this.client?.close();
    this.transport = new (kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), options);
    this.client = new sdk.Client({ name: "reference", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
    await this.client.connect(this.transport, OPTIONS);
  }

  call({ op, params }) {
    if (op === "tools/list") return this.client.listTools(undefined, OPTIONS);
    return op === "tools/call" ? sdk.callTool(this.client, params, OPTIONS) : this.client.getPrompt(params, OPTIONS);
  }

  /** Do something, and do it again each time that the user has come back from authorizing. */
  async authorized(attempt) {
    for (let flows = 0; ; flows++) {
      try {
        return await attempt();
      } catch (error) {
        const { callback } = this.provider;
        this.provider.callback = undefined;
        if (flows === MOST_FLOWS) throw error;
        if (!callback) {
          // The SDK asks a provider that stores what was discovered to forget that when a new token is refused too.
          if ((error.data?.status ?? error.code) !== 401 || !stored.discovery) throw error;
          delete stored.discovery;
          continue;
        }
        if (!takesCallback && !callback.has("code")) throw new Error("the user came back with no code", { cause: error });
        await this.transport.finishAuth(takesCallback ? callback : callback.get("code"));
      }
    }
  }

  async close() {
    // The SDK leaves it to the caller to end an HTTP session.
    await this.transport?.terminateSession?.().catch(() => {});
    await this.client?.close();
  }
}

let connection;

async function follow(order) {
  if (order.op === "connect" || order.op === "close") {
    await connection?.close();
    connection = undefined;
  }
  if (order.op === "close") return emit("closed");
  if (order.op === "connect") {
    if (order.fresh) stored = {};
    connection = new Connection(order);
    await connection.authorized(() => connection.open());
    connection.isOpen = true;
    return emit("connected", { version: null, server: {} });
  }
  if (!connection?.isOpen) throw new Error("the client is not connected");
  const calls = Array.from({ length: order.times ?? 1 }, () => connection.authorized(() => connection.call(order)));
  const results = await Promise.allSettled(calls);
  const failed = results.find(({ status }) => status === "rejected");
  return failed ? emitError(failed.reason) : emit("result", { value: results[0].value });
}

if (oauth.auth) {
  const offered = {
    document: oauth.isHttpsUrl,
    client_credentials: oauth.ClientCredentialsProvider,
    errors: takesCallback,
    stamp: String((await sdk.http?.())?.StreamableHTTPClientTransport).includes("?.fetch"),
  };
  const features = Object.keys(offered).filter((name) => offered[name]);
  emit("ready", { progress: false, http: sdk.http !== null, features });
  for await (const line of createInterface({ input: process.stdin })) await follow(JSON.parse(line)).catch(emitError);
  // Idle connections would keep the process alive; the callback waits for what was written before.
  process.stdout.write("", () => process.exit(0));
} else {
  console.error("unsupported");
}
