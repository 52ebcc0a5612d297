// Everything that differs between releases of the TypeScript client, found by looking and never by
// version number. This module only chooses between spellings of the API, and repairs nothing.

import { has, load, loadPart } from "./installed.mjs";

const V1 = "@modelcontextprotocol/sdk";
const V2 = "@modelcontextprotocol/client";

const schemasIn = (types) => ({
  "sampling/createMessage": types.CreateMessageRequestSchema,
  "roots/list": types.ListRootsRequestSchema,
  "elicitation/create": types.ElicitRequestSchema,
  "notifications/message": types.LoggingMessageNotificationSchema,
});

/** The first commits of 2.x still know a handler by its schema, and refuse the name of a method. */
function takesMethodNames(Client) {
  try {
    new Client({ name: "specimen", version: "0" }).setNotificationHandler("notifications/message", () => {});
    return true;
  } catch {
    return false;
  }
}

async function first() {
  const [{ Client }, types] = await Promise.all([load(`${V1}/client/index.js`), load(`${V1}/types.js`)]);
  const http = has(`${V1}/dist/esm/client/streamableHttp.js`);
  return {
    Client,
    stdio: () => load(`${V1}/client/stdio.js`),
    sse: () => load(`${V1}/client/sse.js`),
    http: http ? () => load(`${V1}/client/streamableHttp.js`) : null,
    keys: schemasIn(types),
    ProtocolError: types.McpError,
    toolResultSchema: types.CallToolResultSchema,
  };
}

async function second() {
  const sdk = await load(V2);
  return {
    Client: sdk.Client,
    stdio: () => loadPart(V2, "stdio"),
    http: async () => sdk,
    sse: async () => sdk,
    keys: takesMethodNames(sdk.Client) ? null : schemasIn(sdk),
    logLevelKey: sdk.LOG_LEVEL_META_KEY,
    ProtocolError: sdk.ProtocolError ?? sdk.McpError,
    toolResultSchema: sdk.CallToolResultSchema,
    Store: sdk.InMemoryResponseCacheStore,
  };
}

const line = await (has(V2) ? second() : first());

export const { Client, stdio, http, sse, logLevelKey, ProtocolError, Store, toolResultSchema } = line;
export const hasEras = "getProtocolEra" in Client.prototype;
export const hasTasks = "experimental" in Client.prototype;

/** What tells a handler that the server has cancelled its request. */
export const signalOf = (context) => context?.mcpReq?.signal ?? context?.signal;

// Where a result schema comes before the options, it has a default value, and `length` stops counting there.
export const callTool = (client, params, options) =>
  client.callTool.length === 1 ? client.callTool(params, undefined, options) : client.callTool(params, options);

/** What a handler for this method is registered under; undefined if the release lacks the method. */
export const handlerKey = (method) => (line.keys ? line.keys[method] : method);
