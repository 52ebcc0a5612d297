// The reference server on the official TypeScript SDK; docs/reference-server.md gives its behaviour.
//
// Whatever goes wrong here must be the SDK's doing. So handlers are deterministic, keep no state and
// answer every schema-valid argument, and nothing catches or patches on the SDK's behalf.

import { setTimeout as sleep } from "node:timers/promises";

import { has, load } from "./installed.mjs";

async function spelling() {
  if (!has("@modelcontextprotocol/server")) return "./sdk_v1.mjs";
  // This was the last to come of all that sdk_v2.mjs uses.
  return "inputResponse" in (await load("@modelcontextprotocol/server")) ? "./sdk_v2.mjs" : "./sdk_v2_draft.mjs";
}

export const sdk = await import(await spelling());
const { offers, z } = sdk;

const MAX_NAP_MS = 300;
const MAX_STEPS = 5;
const MAX_SUM = 10n ** 308n;

const README = { uri: "memo://readme", mimeType: "text/plain", text: "This is the reference server." };
const LOGO = { uri: "memo://logo", mimeType: "application/octet-stream", blob: "+/+//gA=" };
const DOCS = { uri: "https://docs.invalid", mimeType: "text/plain", text: "These are the docs." };
const IMAGE = {
  type: "image",
  mimeType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==",
};
const AUDIO = {
  type: "audio",
  mimeType: "audio/wav",
  data: "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==",
};

const text = (value) => ({ type: "text", text: value });
const embed = (resource) => ({ type: "resource", resource });
const user = (content) => ({ role: "user", content });
const blocks = (...content) => ({ content });
const say = (value) => blocks(text(value));
const record = (value) => ({ ...say(JSON.stringify(value)), ...(offers.output && { structuredContent: value }) });
const clamp = (value, least, most) => (value < least ? least : value > most ? most : value);
const startingWith = (choices) => (typed) => choices.filter((choice) => choice.startsWith(typed));

// Schemas are made once: over HTTP, a server is built for each session or request.
const integer = () => z.number().int();
const ECHO = { input: { text: z.string() } };
const ADD = { input: { a: integer(), b: integer() } };
const STOCK = {
  input: { count: integer().nullish() },
  output: { item: z.string(), count: integer().optional() },
};
const SURVEY = {
  input: {
    agree: z.boolean(),
    rating: z.number(),
    tags: z.array(z.string()),
    colour: z.enum(["red", "green", "blue"]).default("red"),
    comment: z.string().nullish(),
    scores: z.record(z.string(), integer()).nullish(),
  },
  output: {
    agree: z.boolean(),
    rating: z.number(),
    colour: z.string(),
    tags: z.array(z.string()),
    comment: z.string().nullable(),
    scores: z.array(z.object({ name: z.string(), points: integer() })),
  },
};
const NAP = { input: { ms: integer().default(0) } };
const COUNT = { input: { steps: integer().default(3) } };
const ROUTE = offers.modern && {
  input: { region: z.string().default("home").meta({ "x-mcp-header": "Region" }) },
};
const GREET = {
  who: sdk.completable(z.string(), startingWith(["Ada", "Alan", "Grace"])),
  tone: sdk.optionalCompletable(startingWith(["formal", "friendly", "warm"])),
};

function survey({ agree, rating, colour, tags, comment, scores }) {
  const names = Object.keys(scores ?? {}).sort();
  return record({
    agree,
    // 1e999 is a valid JSON number that parses to infinity, which JSON cannot express.
    rating: Number.isFinite(rating) ? rating : 0,
    colour,
    tags,
    comment: comment ?? null,
    scores: names.map((name) => ({ name, points: scores[name] })),
  });
}

async function nap({ ms }) {
  const taken = ms >= 0 && ms <= MAX_NAP_MS ? ms : 0;
  if (taken) await sleep(taken);
  return say(`Slept ${taken} ms.`);
}

async function count({ steps }, ctx) {
  const total = clamp(steps, 0, MAX_STEPS);
  const progressToken = sdk.progressToken(ctx);
  for (let progress = 1; progressToken !== undefined && progress <= total; progress++) {
    await sdk.notify(ctx, { method: "notifications/progress", params: { progressToken, progress, total } });
  }
  return say(`Counted to ${total}.`);
}

function addTools(server, serving) {
  const tool = (name, description, handler, schemas) =>
    sdk.tool(server, name, { description, ...schemas }, handler);
  const asking = (kind, params, describe) => (ctx) =>
    sdk.ask(server, ctx, kind, params, (answer) => say(describe(answer)));

  tool("echo", "Return the text unchanged.", (given) => say(given.text), ECHO);
  const add = ({ a, b }) => say(String(clamp(BigInt(a) + BigInt(b), -MAX_SUM, MAX_SUM)));
  tool("add", "Add two integers.", add, ADD);
  const stock = (given) => record({ item: "widget", ...(given.count != null && { count: given.count }) });
  tool("stock", "Describe an item, with its count if one is given.", stock, STOCK);
  tool("survey", "Return the answers as one nested record.", survey, SURVEY);
  tool("fail", "Always fail.", () => {
    throw new Error("This tool always fails.");
  });
  tool("nap", "Sleep briefly.", nap, NAP);
  if (offers.logging) {
    tool("chatty", "Log once at each of four levels.", async (ctx) => {
      for (const level of ["debug", "info", "warning", "error"]) {
        await sdk.log(server, ctx, level, `${level} message`);
      }
      return say("Logged 4 messages.");
    });
  }
  tool("count", "Report progress once per step.", count, COUNT);
  tool("image", "Return an image.", () => blocks(IMAGE));
  if (offers.audio) tool("audio", "Return a sound.", () => blocks(AUDIO));
  if (offers.link) {
    const link = { type: "resource_link", uri: README.uri, name: "readme", mimeType: README.mimeType };
    tool("link", "Return a link to a resource.", () => blocks(link));
  }
  tool("embedded", "Return a text resource and a binary one.", () => blocks(embed(README), embed(LOGO)));
  tool("nothing", "Return no value.", () => blocks());

  const sample = { messages: [user(text("Say hello."))], maxTokens: 16 };
  const sampled = (answer) => `The model sent ${answer.content?.type}.`;
  tool("ask_model", "Ask the client's model for a greeting.", asking("sampling", sample, sampled));
  const counted = (answer) => `Roots: ${answer.roots.length}.`;
  tool("ask_roots", "Ask the client for its roots.", asking("roots", undefined, counted));
  if (offers.elicitation) {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
    const form = { message: "What is your name?", requestedSchema };
    const chosen = (answer) => `The user chose to ${answer.action}.`;
    tool("ask_user", "Ask the user for a name.", asking("elicit", form, chosen));
  }
  if (offers.modern) {
    tool("announce", "Tell listeners that each list and one resource changed, though none did.", async () => {
      await sdk.announce(server, serving, README.uri);
      return say("Announced 4 changes.");
    });
    const route = ({ region }) => say(`Routed to ${region}.`);
    tool("route", "Name a region, which over HTTP travels in a header too.", route, ROUTE);
  }
}

function addResources(server) {
  for (const [name, description, contents] of [
    ["readme", "A text.", README],
    ["logo", "Some bytes.", LOGO],
    ["docs", "A bare origin.", DOCS],
  ]) {
    const about = { description, mimeType: contents.mimeType };
    sdk.resource(server, name, contents.uri, about, () => ({ contents: [contents] }));
  }
  const complete = { name: startingWith(["ideas", "inbox", "todo"]) };
  const notes = new sdk.ResourceTemplate("memo://notes/{name}", { list: undefined, complete });
  const mimeType = "text/plain";
  sdk.resource(server, "note", notes, { description: "A note by name.", mimeType }, (uri, { name }) => ({
    contents: [{ uri: uri.href, mimeType, text: `Note: ${name}` }],
  }));
}

function addPrompts(server) {
  const prompt = (name, description, messages, input) =>
    sdk.prompt(server, name, { description, input }, (given) => ({ description, messages: messages(given) }));

  const greet = ({ who, tone = "friendly" }) => [user(text(`Greet ${who} in a ${tone} tone.`))];
  prompt("greet", "Ask for a greeting.", greet, GREET);
  prompt("plain", "Ask with no arguments.", () => [user(text("Say hello."))]);
  prompt("gallery", "Show a text, an image and a resource.", () => [
    user(text("Describe these.")),
    user(IMAGE),
    { role: "assistant", content: embed(README) },
  ]);
}

/** A new server. `serving` holds the `era` and the `notifier`, where the SDK has them. */
export function build(serving = {}) {
  const server = sdk.newServer({ name: "reference", version: "1.0.0" }, serving.era);
  addTools(server, serving);
  addResources(server);
  addPrompts(server);
  return server;
}
