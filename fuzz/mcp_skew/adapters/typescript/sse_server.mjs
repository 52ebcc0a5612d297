// The reference server on the release's own HTTP+SSE transport, wired as the SDK's examples do it.
//
// The first line of output is the stream's URL, or `unsupported` from a release with no such transport.

import { has, load } from "./installed.mjs";
import { guardsOf, listen } from "./listening.mjs";

const V1 = "@modelcontextprotocol/sdk";
const V2 = "@modelcontextprotocol/server-legacy";
// In this mode the transport is mounted below a path, and its endpoint has a query of the author's.
const IS_LOW_LEVEL = process.argv[2] === "low-level";
const [PREFIX, QUERY] = IS_LOW_LEVEL ? ["/api", "?tenant=a"] : ["", ""];
const [STREAM, MESSAGES] = [`${PREFIX}/sse`, `${PREFIX}/messages`];
const { build } = await import(IS_LOW_LEVEL ? "./low_level.mjs" : "./reference.mjs");

function handlerFor(Transport, port) {
  const sessions = new Map();
  const guards = guardsOf((options) => new Transport(MESSAGES, undefined, options), port);

  async function open(response) {
    const transport = new Transport(MESSAGES + QUERY, response, guards);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => sessions.delete(transport.sessionId));
    await build({ era: "legacy" }).connect(transport);
  }

  return async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    if (request.method === "GET" && pathname === STREAM) return open(response);
    const transport = request.method === "POST" && pathname === MESSAGES && sessions.get(searchParams.get("sessionId"));
    return transport ? transport.handlePostMessage(request, response) : response.writeHead(404).end();
  };
}

if (has(V2) || has(V1)) {
  const { SSEServerTransport } = await load(has(V2) ? `${V2}/sse` : `${V1}/server/sse.js`);
  await listen(STREAM, (port) => handlerFor(SSEServerTransport, port));
} else {
  console.log("unsupported");
}
