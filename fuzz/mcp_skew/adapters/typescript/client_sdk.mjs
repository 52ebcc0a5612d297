// Everything that differs between releases of the TypeScript client, found by looking and never by
// version number. This module only chooses between spellings of the API, and repairs nothing.

import { has, load } from "./installed.mjs";

const V1 = "@modelcontextprotocol/sdk";
const V2 = "@modelcontextprotocol/client";

async function first() {
  const [{ Client }, types] = await Promise.all([load(`${V1}/client/index.js`), load(`${V1}/types.js`)]);
  const http = has(`${V1}/dist/esm/client/streamableHttp.js`);
  return {
    Client,
    stdio: () => load(`${V1}/client/stdio.js`),
    http: http ? () => load(`${V1}/client/streamableHttp.js`) : null,
    keys: {
      "sampling/createMessage": types.CreateMessageRequestSchema,
      "roots/list": types.ListRootsRequestSchema,
      "elicitation/create": types.ElicitRequestSchema,
      "notifications/message": types.LoggingMessageNotificationSchema,
    },
    callTool: (client, params, options) => client.callTool(params, undefined, options),
  };
}

async function second() {
  const sdk = await load(V2);
  return {
    Client: sdk.Client,
    stdio: () => load(`${V2}/stdio`),
    http: async () => sdk,
    callTool: (client, params, options) => client.callTool(params, options),
    logLevelKey: sdk.LOG_LEVEL_META_KEY,
  };
}

const line = await (has(V2) ? second() : first());

export const { Client, stdio, http, callTool, logLevelKey } = line;

/** What a handler for this method is registered under; undefined if the release lacks the method. */
export const handlerKey = (method) => (line.keys ? line.keys[method] : method);
