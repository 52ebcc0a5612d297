// The reference server on the release's own Streamable HTTP stack, on a free port of 127.0.0.1.
// The first argument, if any, is the mode.
//
// The first line of output is the endpoint's URL, or `unsupported` from a release with no such stack.

import { randomUUID } from "node:crypto";

import { guardedApp, guardedFetch, HAS_GUARD } from "./auth_guard.mjs";
import { EventStore } from "./event_store.mjs";
import { load } from "./installed.mjs";
import { guardsOf, listen } from "./listening.mjs";
import { sdk } from "./sdk.mjs";

const mode = process.argv[2];
// Behind the guard is the low-level server, as only that has tasks.
const { build } = await import(["low-level", "auth"].includes(mode) ? "./low_level.mjs" : "./reference.mjs");
const RETRY_MS = 20;

/** A transport and a server for each session. Finding the session is left to the author. */
function sessionFinder(Transport, guards, newServer) {
  const sessions = new Map();

  async function open() {
    const transport = new Transport({
      ...guards,
      ...(mode === "json" && { enableJsonResponse: true }),
      ...(mode === "resumable" && { eventStore: new EventStore(), retryInterval: RETRY_MS }),
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    const server = newServer();
    // An `McpServer` holds its low-level server.
    (server.server ?? server).onclose = () => sessions.delete(transport.sessionId);
    await server.connect(transport);
    return transport;
  }

  // A new transport itself refuses whatever is not an initialize request.
  return async (id) => (id ? sessions.get(id) : open());
}

/** v2: one handler for both eras, behind the SDK's guards. By itself it keeps no sessions. */
async function bothEras(url) {
  const core = await load("@modelcontextprotocol/server");
  const node = await load("@modelcontextprotocol/node");
  const options = {
    stateless: { legacy: "stateless", responseMode: "sse" },
    json: { legacy: "reject", responseMode: "json" },
    resumable: { legacy: "reject" },
    "low-level": { legacy: "reject" },
    auth: { legacy: "reject" },
  }[mode];
  const handler = core.createMcpHandler(({ era }) => build({ era, notifier: handler.notify }), options);
  const find = sessionFinder(core.WebStandardStreamableHTTPServerTransport, {}, () => build({ era: "legacy" }));

  // The SDK's documented way to keep sessions for the handshake era.
  async function fetch(request, extra) {
    if (!(await core.isLegacyRequest(request))) return handler.fetch(request, extra);
    const transport = await find(request.headers.get("mcp-session-id"));
    return transport ? transport.handleRequest(request, extra) : new Response(null, { status: 404 });
  }

  const own = { fetch: mode === "auth" ? guardedFetch(fetch, url) : fetch };
  const serve = node.toNodeHandler(options?.legacy === "reject" ? own : handler);
  const guards = [node.localhostHostValidation(), node.localhostOriginValidation()];
  return (request, response) => guards.every((admits) => admits(request, response)) && serve(request, response);
}

/** v1: the transport has the guards. */
function handshakeEra(Transport, port) {
  const guards = guardsOf((options) => new Transport(options), port);
  const find = sessionFinder(Transport, guards, build);

  async function inSession(request, response) {
    const transport = await find(request.headers["mcp-session-id"]);
    return transport ? transport.handleRequest(request, response) : response.writeHead(404).end();
  }

  // As in the SDK's example: a server for each request, and no stream to listen on or session to end.
  async function alone(request, response) {
    if (request.method !== "POST") return response.writeHead(405, { Allow: "POST" }).end();
    const server = build();
    const transport = new Transport({ ...guards, sessionIdGenerator: undefined });
    response.on("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }

  return mode === "stateless" ? alone : inSession;
}

const SessionTransport = await sdk.httpTransport?.();

if ((sdk.offers.modern || SessionTransport) && (mode !== "auth" || HAS_GUARD)) {
  await listen("/mcp", async (port) => {
    const url = new URL(`http://127.0.0.1:${port}/mcp`);
    const serve = await (sdk.offers.modern ? bothEras(url) : handshakeEra(SessionTransport, port));
    if (mode === "auth") return sdk.offers.modern ? serve : guardedApp(serve, url);
    return (request, response) =>
      request.url.split("?")[0] === "/mcp" ? serve(request, response) : response.writeHead(404).end();
  });
} else {
  console.log("unsupported");
}
