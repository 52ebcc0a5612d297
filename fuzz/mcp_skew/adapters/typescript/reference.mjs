// The reference server on the official TypeScript SDK's `McpServer`. ../reference holds what it declares.
//
// Whatever goes wrong here must be the SDK's doing. So handlers are deterministic and answer every
// schema-valid argument, and nothing catches or repairs on the SDK's behalf.
//
// Over HTTP a server is built for each session or request. So schemas, templates and options are made
// once, as the modules load, and a build only registers them.

import { PROMPTS, RESOURCES, SERVER } from "./declared.mjs";
import { HAS_HANDLES, HAS_LOGGING, PROMPT_OPTIONS, SERVER_OPTIONS, promptSchema } from "./features.mjs";
import { completer, render } from "./prompts.mjs";
import { MEMBERS, PARSED_TEMPLATES, read, readTemplate } from "./resources.mjs";
import { sdk } from "./sdk.mjs";
import { Shelf } from "./shelf.mjs";
import { LASTING_TOOLS, TRANSIENT_TOOLS } from "./tools.mjs";

const INVALID_PARAMS = -32602;
const CACHEABLE = [
  "server/discover",
  "tools/list",
  "prompts/list",
  "resources/list",
  "resources/templates/list",
  "resources/read",
];

/** What `finish` gives, once the client has answered any questions of a prompt or a template. */
function afterAsking({ value }, call, finish) {
  if (!value.asks) return finish();
  if (call.era !== "modern") throw new sdk.ProtocolError(INVALID_PARAMS, "The revision lacks what this item needs.");
  return sdk.ask(call, value, finish);
}

// Each of the next three gives a function that registers one item on a server.

function resourceRegistrar(resource) {
  const metadata = resource.pick(MEMBERS);
  return (server) => sdk.resource(server, resource.name, resource.value.uri, metadata, () => read(resource));
}

function templateRegistrar(template) {
  const { uriTemplate, completes = {} } = template.value;
  const complete = Object.fromEntries(Object.keys(completes).map((name) => [name, completer(template, name)]));
  const matcher = new sdk.ResourceTemplate(uriTemplate, { list: undefined, complete });
  const metadata = template.pick(MEMBERS);
  return (server, serving) =>
    sdk.resource(server, template.name, matcher, metadata, async (uri, variables, ctx) =>
      afterAsking(template, { ...serving, ctx }, () => readTemplate(template, uri.href, variables)),
    );
}

function promptRegistrar(prompt) {
  const config = prompt.options(["title", "description", "icons", "_meta"], PROMPT_OPTIONS);
  if (prompt.value.arguments) {
    const fields = prompt.at("arguments").parts().map((one) => [one.value.name, argumentSchema(prompt, one)]);
    config.argsSchema = promptSchema(sdk.z.object(Object.fromEntries(fields)));
  }
  if (!prompt.value.asks) return (server) => sdk.prompt(server, prompt.name, config, (given) => render(prompt, given));
  return (server, serving) =>
    sdk.prompt(server, prompt.name, config, (ctx) => afterAsking(prompt, { ...serving, ctx }, () => render(prompt)));
}

function argumentSchema(prompt, argument) {
  const { name, description, required } = argument.value;
  // The SDK derives an argument from a schema, and looks for no title there.
  argument.omit("title");
  const text = description ? sdk.z.string().describe(description) : sdk.z.string();
  return (required ? sdk.completable : sdk.optionalCompletable)(text, completer(prompt, name));
}

const lasting = (items) => items.parts().filter(({ value }) => !value.transient);
const isOffered = (item) => !item.value.asks || sdk.offers.modern || item.omit();

const LASTING = [
  ...LASTING_TOOLS,
  ...lasting(RESOURCES).map(resourceRegistrar),
  ...PARSED_TEMPLATES.filter(isOffered).map(templateRegistrar),
  ...lasting(PROMPTS).filter(isOffered).map(promptRegistrar),
];

const EXTRA = {
  tools: TRANSIENT_TOOLS,
  resource: resourceRegistrar(RESOURCES.at("extra")),
  prompt: promptRegistrar(PROMPTS.at("extra")),
};
if (!HAS_HANDLES) for (const items of [RESOURCES, PROMPTS]) items.omit("extra");

const OPTIONS = { ...sdk.OPTIONS, ...SERVER.options(["instructions"], SERVER_OPTIONS) };
if (SERVER_OPTIONS.includes("cacheHints")) {
  OPTIONS.cacheHints = Object.fromEntries(CACHEABLE.map((method) => [method, SERVER.value.caching]));
} else {
  SERVER.omit("caching");
}
// The SDK writes the results of the lists itself, and a method of one's own takes a low-level handler.
SERVER.omit("results", "methods");

// Where there is neither a session nor a subscription, no change can be announced, and an author says so.
const HAS_FIXED_LISTS = process.argv[2] === "stateless";
if (!HAS_FIXED_LISTS) SERVER.omit("fixedLists");

/** A new server. `era` and `notifier` are the SDK's, where it has them. */
export function build({ era, notifier } = {}) {
  const capabilities = {
    ...SERVER.value.capabilities,
    ...(HAS_FIXED_LISTS && era !== "modern" && SERVER.value.fixedLists),
    ...(HAS_LOGGING && { logging: {} }),
    // The SDK serves subscriptions/listen itself, but leaves the older resources/subscribe to the author.
    ...(era === "modern" && { resources: { subscribe: true } }),
  };
  const server = new sdk.McpServer(SERVER.value.serverInfo, { ...OPTIONS, capabilities });
  sdk.prepare(server.server);
  const serving = { server: server.server, era, notifier };
  for (const register of LASTING) register(server, serving);
  if (HAS_HANDLES) serving.shelf = new Shelf(server, serving, EXTRA);
  return server;
}
