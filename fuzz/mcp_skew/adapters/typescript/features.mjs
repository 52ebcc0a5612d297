// Find what this release's `McpServer` takes, by trying it on a server that is never served.

import { sdk } from "./sdk.mjs";

const { z } = sdk;
const INFO = { name: "specimen", version: "0" };
const specimen = new sdk.McpServer(INFO);
const idle = () => {};
let made = 0;

/** The names that `use` reads from the options that it is given. */
function optionsRead(use) {
  const names = [];
  use(new Proxy({}, { get: (_options, name) => void names.push(name) }));
  return names;
}

const optionsOf = (method) =>
  method in specimen ? optionsRead((options) => specimen[method](`specimen${made++}`, options, idle)) : undefined;

/** A function that turns a zod object or a raw shape into the other, if this option of this method takes only that. */
function schemaConverter(method, option) {
  function kept(schema) {
    try {
      return specimen[method](`specimen${made++}`, { [option]: schema }, idle)[option];
    } catch {
      return undefined;
    }
  }
  const object = z.object({ a: z.string() });
  const takesObjects = kept(object) === object;
  const takesShapes = !takesObjects || kept(object.shape)?.shape !== undefined;
  return (schema) => {
    if (schema instanceof z.ZodObject) return takesObjects ? schema : schema.shape;
    return takesShapes || !schema || schema instanceof z.ZodType ? schema : z.object(schema);
  };
}

export const SERVER_OPTIONS = optionsRead((options) => new sdk.McpServer(INFO, options));
export const TOOL_OPTIONS = optionsOf("registerTool") ?? ["description", ...(sdk.offers.hints ? ["annotations"] : [])];
export const PROMPT_OPTIONS = optionsOf("registerPrompt") ?? ["description"];

export const toolSchema = schemaConverter("registerTool", "inputSchema");
export const promptSchema = schemaConverter("registerPrompt", "argsSchema");

/** Whether registering an item gives a handle by which to change it. This came with announcing changes. */
export const HAS_HANDLES = "sendToolListChanged" in specimen;
// Earlier releases leave logging/setLevel to a low-level handler, so declaring logging would be our fault.
export const HAS_LOGGING = "isMessageIgnored" in specimen.server;
/** Whether structured content may be something other than an object. */
export const HAS_ANY_OUTPUT = "projectCallToolResult" in specimen.server;
