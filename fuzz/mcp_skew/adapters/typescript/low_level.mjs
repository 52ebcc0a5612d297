// The reference server on the SDK's low-level `Server`, which is the mode `low-level`.
//
// It serves the data as it stands, so it sets the members that `McpServer` has no place for.
// Unknown names, cursors and arguments are the author's to refuse here, each with the code that the specification gives.

import { PROMPTS, RESOURCES, SERVER } from "./declared.mjs";
import { SERVER_OPTIONS } from "./features.mjs";
import { SERVED_TOOLS, callTool } from "./low_level_tools.mjs";
import { paged } from "./pages.mjs";
import { completer, render } from "./prompts.mjs";
import { MEMBERS, PARSED_TEMPLATES, read, readTemplate } from "./resources.mjs";
import { sdk } from "./sdk.mjs";
import { EXTENSION, TASK_OPTIONS } from "./tasks.mjs";

const INVALID_PARAMS = -32602;
const MOST_COMPLETIONS = 100;
const LISTED = [...MEMBERS, "uri", "uriTemplate", "arguments", "inputSchema", ...(TASK_OPTIONS ? ["execution"] : [])];

const { serverInfo, capabilities: ownCapabilities, results, caching } = SERVER.value;

const plain = (items) => items.filter((item) => !(item.value.transient || item.value.asks) || item.omit());
const [resources, prompts, templates] = [RESOURCES.parts(), PROMPTS.parts(), PARSED_TEMPLATES].map(plain);
const matchers = templates.map((template) => [template, new sdk.UriTemplate(template.value.uriTemplate)]);

function refuse(message) {
  throw new sdk.ProtocolError(INVALID_PARAMS, message);
}

const promptNamed = (name) => prompts.find((prompt) => prompt.name === name) ?? refuse("Unknown prompt");

function getPrompt({ name, arguments: given = {} }) {
  const prompt = promptNamed(name);
  const missing = prompt.value.arguments?.find((one) => one.required && !Object.hasOwn(given, one.name));
  return missing ? refuse(`The argument ${missing.name} is required`) : render(prompt, given);
}

function readResource({ uri }) {
  const resource = resources.find(({ value }) => value.uri === uri);
  if (resource) return read(resource);
  for (const [template, matcher] of matchers) {
    const variables = matcher.match(uri);
    if (variables) return readTemplate(template, uri, variables);
  }
  throw sdk.notFound(uri);
}

async function complete({ ref, argument, context }) {
  const hasUri = ({ value }) => (value.uriTemplate ?? value.uri) === ref.uri;
  const item =
    ref.type === "ref/prompt"
      ? promptNamed(ref.name)
      : ([...templates, ...resources].find(hasUri) ?? refuse("Unknown resource"));
  const values = (await completer(item, argument.name)?.(argument.value, context)) ?? [];
  const total = values.length;
  return { completion: { values: values.slice(0, MOST_COMPLETIONS), total, hasMore: total > MOST_COMPLETIONS } };
}

const listing = (item) => ({ name: item.name, ...item.pick(LISTED) });
const toolListing = (tool) => ({ inputSchema: { type: "object" }, ...listing(tool) });
const marked = (handler) => async (params) => ({ ...(await handler(params)), ...results });
const cacheable = (handler) => async (params, { era }) => ({
  ...(await marked(handler)(params)),
  ...(era === "modern" && caching),
});

/** By method. A handler takes the request's params and the `call`. */
const HANDLERS = {
  "tools/list": cacheable(paged("tools", SERVED_TOOLS.map(toolListing))),
  "prompts/list": cacheable(paged("prompts", prompts.map(listing))),
  "resources/list": cacheable(paged("resources", resources.map(listing))),
  "resources/templates/list": cacheable(paged("resourceTemplates", templates.map(listing))),
  "resources/read": cacheable(readResource),
  "prompts/get": marked(getPrompt),
  "completion/complete": marked(complete),
  "tools/call": callTool,
};

const acknowledged = (change) => (params, call) => {
  change(params, call.client);
  return {};
};

/** On 2026-07-28 a request has its own level, and the SDK serves subscriptions/listen. */
const HANDSHAKE_ERA_HANDLERS = {
  ...HANDLERS,
  "logging/setLevel": acknowledged(({ level }, client) => (client.level = level)),
  "resources/subscribe": acknowledged(({ uri }, client) => client.subscriptions.add(uri)),
  "resources/unsubscribe": acknowledged(({ uri }, client) => client.subscriptions.delete(uri)),
};

const CAPABILITIES = {
  ...ownCapabilities,
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
  ...(TASK_OPTIONS && { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } }),
};

const OPTIONS = {
  ...sdk.OPTIONS,
  ...SERVER.options(["instructions"], SERVER_OPTIONS),
  capabilities: CAPABILITIES,
  ...TASK_OPTIONS,
  ...(EXTENSION && { extensions: [EXTENSION] }),
  // This is the one cacheable result that the SDK writes.
  ...(sdk.offers.modern && { cacheHints: { "server/discover": caching } }),
};
if (!sdk.offers.modern) SERVER.omit("caching");
SERVER.omit("fixedLists");
// That member is about the tasks of 2025-11-25.
if (!TASK_OPTIONS) for (const tool of SERVED_TOOLS) tool.omit("execution");

const OWN_PARAMS = sdk.z.object({ text: sdk.z.string() });
const OWN_METHODS = sdk.handleOwn ? Object.keys(SERVER.value.methods) : [];
if (!sdk.handleOwn) SERVER.omit("methods");

/** A new server. `era` and `notifier` are the SDK's, where it has them. */
export function build({ era, notifier } = {}) {
  // Only an `McpServer` takes extensions. It holds a low-level server, whose handlers are all set below.
  const server = EXTENSION ? new sdk.McpServer(serverInfo, OPTIONS).server : new sdk.Server(serverInfo, OPTIONS);
  sdk.prepare(server);
  const client = { level: "debug", subscriptions: new Set() };
  for (const [method, handler] of Object.entries(era === "modern" ? HANDLERS : HANDSHAKE_ERA_HANDLERS)) {
    sdk.handle(server, method, ({ params = {} }, ctx) => handler(params, { server, ctx, era, notifier, client }));
  }
  for (const method of OWN_METHODS) sdk.handleOwn(server, method, OWN_PARAMS, ({ text }) => ({ text }));
  return server;
}
