// The reference server on the release's own Streamable HTTP stack, on a free port of 127.0.0.1.
//
// The first line of output is the endpoint's URL, or `unsupported` from a release with no such stack.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

import { load } from "./installed.mjs";
import { build, sdk } from "./reference.mjs";

/** v2: one handler for both eras, behind the SDK's guards. It keeps no sessions. */
async function perRequest() {
  const { createMcpHandler } = await load("@modelcontextprotocol/server");
  const node = await load("@modelcontextprotocol/node");
  const handler = createMcpHandler(({ era }) => build({ era, notifier: handler.notify }));
  const serve = node.toNodeHandler(handler);
  const guards = [node.localhostHostValidation(), node.localhostOriginValidation()];
  return (request, response) => guards.every((admits) => admits(request, response)) && serve(request, response);
}

/** v1: a transport and a server for each session. Finding the session is left to the author. */
function perSession(Transport, port) {
  const allowedHosts = [`127.0.0.1:${port}`, `localhost:${port}`];
  const guards = {
    enableDnsRebindingProtection: true,
    allowedHosts,
    allowedOrigins: allowedHosts.map((host) => `http://${host}`),
  };
  // Given a list of origins, some releases refuse a request that has none: every client but a browser.
  if (new Transport(guards).validateRequestHeaders?.({ headers: { host: allowedHosts[0] } })) {
    delete guards.allowedOrigins;
  }
  const sessions = new Map();

  async function open(request, response) {
    const transport = new Transport({ ...guards, sessionIdGenerator: randomUUID, onsessioninitialized });
    function onsessioninitialized(id) {
      sessions.set(id, transport);
    }
    const server = build();
    server.server.onclose = () => sessions.delete(transport.sessionId);
    await server.connect(transport);
    // The transport itself refuses whatever is not an initialize request.
    await transport.handleRequest(request, response);
  }

  return (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (!id) return open(request, response);
    return sessions.has(id) ? sessions.get(id).handleRequest(request, response) : response.writeHead(404).end();
  };
}

const SessionTransport = await sdk.httpTransport?.();

if (sdk.offers.modern || SessionTransport) {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  const serve = await (sdk.offers.modern ? perRequest() : perSession(SessionTransport, port));
  listener.on("request", async (request, response) => {
    if (request.url.split("?")[0] !== "/mcp") return response.writeHead(404).end();
    try {
      await serve(request, response);
    } catch (error) {
      // As any web framework would; bare node:http would end the process.
      console.error(error);
      if (!response.headersSent) response.writeHead(500);
      response.end();
    }
  });
  console.log(`http://127.0.0.1:${port}/mcp`);
} else {
  console.log("unsupported");
}
