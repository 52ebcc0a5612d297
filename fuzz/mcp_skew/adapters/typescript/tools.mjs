// Declare the reference's tools on `McpServer`. One whose result is fixed, or that only raises or asks, needs no code.

import { census } from "./census.mjs";
import { TOOLS, omissions } from "./declared.mjs";
import { HAS_HANDLES, HAS_LOGGING, TOOL_OPTIONS, toolSchema } from "./features.mjs";
import { LOG, asking, isExpressible, notifying, publish, raising, rejecting, sayAsJson } from "./handlers.mjs";
import { sdk } from "./sdk.mjs";
import { FORMS, TYPED } from "./typed_tools.mjs";

const MEMBERS = ["title", "description", "annotations", "icons", "_meta"];
// A request's own `_meta` has these only for the SDK to read.
const FOR_THE_SDK = /^(io\.modelcontextprotocol\/|progressToken)/;

function aboutRequest(_given, { meta = {} }) {
  return sayAsJson(Object.fromEntries(Object.entries(meta).filter(([key]) => !FOR_THE_SDK.test(key))));
}

function detach(_given, { ctx }) {
  // The SDK gives a handler this only where the stream can be resumed.
  (ctx.closeSSEStream ?? ctx.http?.closeSSE)?.();
  return TOOLS.value.detach.result;
}

/** Some omissions show only to a handler. */
function omitted(_given, call) {
  // Early releases keep a request's `_meta` from it, and so the token for progress.
  if (!("_meta" in sdk.requestOf(call.ctx))) TOOLS.omit("about_request", "count", "diary");
  // A server that is built for one request saw no handshake, so it cannot know that the client opens pages.
  if (call.notifier || !sdk.revision(call)) TOOLS.omit("need_link");
  return sayAsJson(omissions());
}

function logging(tool) {
  if (!HAS_LOGGING) return undefined;
  for (const one of tool.at("notifies").parts().filter(({ value }) => value.method === LOG)) {
    one.at("params").options(Object.keys(one.value.params), sdk.LOG_MEMBERS);
  }
  return notifying(tool.value, sdk.log);
}

function announcing(tool) {
  if (!HAS_HANDLES) return undefined;
  for (const one of tool.at("announces").parts()) one.at("params").omit("_meta");
  const { announces, result } = tool.value;
  const { uri } = announces.find(({ params }) => params.uri).params;
  return async (_given, { server, era, notifier }) => {
    if (notifier) {
      for (const change of announces) publish(notifier, change);
      return result;
    }
    await server.sendToolListChanged();
    await server.sendPromptListChanged();
    await server.sendResourceListChanged();
    // In the handshake era nobody can have subscribed.
    if (era === "modern") await server.sendResourceUpdated({ uri });
    return result;
  };
}

function shelving({ value }) {
  function handler({ present }, call) {
    call.shelf.set(present, call);
    return value.result;
  }
  return HAS_HANDLES && { input: sdk.z.object({ present: sdk.z.boolean() }), handler };
}

/** For a tool with no arguments. Undefined if this release cannot have it. */
function plainHandler(tool) {
  const { name, value } = tool;
  const written = { about_request: aboutRequest, detach, census: () => sayAsJson(census()), omitted };
  if (name in written) return written[name];
  // Tasks are left to the mode `low-level`, as each case that starts one costs a process.
  if (value.task || !isExpressible(value)) return undefined;
  // A tool with arguments needs a zod schema, in typed_tools.mjs.
  if (value.inputSchema) return undefined;
  if (value.asks) return asking(tool, sdk.ask, FORMS[name]);
  // The message of any exception is shown to the client, so the SDK has no error of its own for that.
  if (value.raises || value.complains) return raising(value.raises ?? value.complains);
  if (value.error) return rejecting(value);
  if (value.announces) return announcing(tool);
  return value.notifies ? logging(tool) : () => value.result;
}

/** A function that registers the tool on a server. Undefined if this release cannot have it. */
function registrar(tool) {
  const typed = tool.name === "shelve" ? shelving(tool) : TYPED[tool.name];
  const { input, output, handler } = typed ?? { handler: plainHandler(tool) };
  if (!handler || (tool.value.transient && !HAS_HANDLES)) return void tool.omit();
  const config = tool.options(MEMBERS, TOOL_OPTIONS);
  if (input) config.inputSchema = toolSchema(input);
  if (!TOOL_OPTIONS.includes("outputSchema")) tool.omit("outputSchema");
  else if (output) config.outputSchema = toolSchema(output);

  return (server, serving) => {
    const run = (given, ctx) => handler(given, { ...serving, ctx, meta: sdk.requestOf(ctx)._meta });
    return sdk.tool(server, tool.name, config, input ? run : (ctx) => run({}, ctx));
  };
}

const registrars = (isWanted) => TOOLS.parts().filter(isWanted).map(registrar).filter(Boolean);

export const LASTING_TOOLS = registrars(({ value }) => !value.transient);
export const TRANSIENT_TOOLS = registrars(({ value }) => value.transient);
