// The reference's tools whose schemas the SDK derives from zod. Each is named after its entry in the data.
//
// Some schemas are raw shapes and others are zod objects, as authors write both.

import { TEMPLATES, TOOLS } from "./declared.mjs";
import { HAS_ANY_OUTPUT, TOOL_OPTIONS } from "./features.mjs";
import { clamp, count, echo, nap, say, sayAsJson } from "./handlers.mjs";
import { sdk } from "./sdk.mjs";

const { z } = sdk;

// The sum of two integers that parse can be too large for a double.
const MAX_SUM = 10n ** 308n;

const integer = () => z.number().int();
// 1e999 is a valid JSON number that parses to infinity, which JSON cannot express.
const finite = (number) => (Number.isFinite(number) ? number : 0);
const record = (value) => ({
  ...sayAsJson(value),
  ...(TOOL_OPTIONS.includes("outputSchema") && { structuredContent: value }),
});

const sum = (a, b) => clamp(BigInt(a) + BigInt(b), -MAX_SUM, MAX_SUM);

const add = {
  input: { a: integer(), b: integer() },
  handler: ({ a, b }) => say(String(sum(a, b))),
};

const stock = {
  input: { count: integer().nullish() },
  output: { item: z.string(), count: integer().optional() },
  handler: (given) => record({ item: "widget", ...(given.count != null && { count: given.count }) }),
};

const survey = {
  input: z.object({
    agree: z.boolean(),
    rating: z.number(),
    tags: z.array(z.string()),
    colour: z.enum(["red", "green", "blue"]).default("red"),
    comment: z.string().nullish(),
    scores: z.record(z.string(), integer()).nullish(),
  }),
  output: z.object({
    agree: z.boolean(),
    rating: z.number(),
    colour: z.string(),
    tags: z.array(z.string()),
    comment: z.string().nullable(),
    scores: z.array(z.object({ name: z.string(), points: integer() })),
  }),
  handler({ agree, rating, colour, tags, comment = null, scores }) {
    // By code point. The default order is by UTF-16 unit.
    const names = Object.keys(scores ?? {}).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    const listed = names.map((name) => ({ name, points: scores[name] }));
    return record({ agree, rating: finite(rating), colour, tags, comment, scores: listed });
  },
};

const inHeader = (schema, name) => schema.meta({ "x-mcp-header": name });

const route = sdk.offers.modern && {
  input: z.object({
    region: inHeader(z.string().default("home"), "Region"),
    floor: inHeader(integer().default(0), "Floor"),
    urgent: inHeader(z.boolean().default(false), "Urgent"),
  }),
  handler: ({ region, floor, urgent }) =>
    say(`Routed to ${region}${floor ? `, floor ${floor}` : ""}${urgent ? "!" : "."}`),
};

const Parcel = z.object({
  weightG: integer(),
  from: z.string().default("home"),
  to: z.object({ postCode: z.string(), floor: integer().nullable().default(null) }),
});

const parcel = {
  input: z.object({ parcel: Parcel.transform(({ weightG, from, to }) => ({ grams: weightG, sender: from, to })) }),
  output: Parcel,
  handler: ({ parcel: { grams, sender, to } }) => record({ weightG: grams, from: sender, to }),
};

const Node = z.object({ label: z.string(), children: z.array(z.lazy(() => Node)).default([]) });
const Tree = z.object({ root: Node });

const Figure = z.object({
  shape: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("circle"), radius: integer() }),
    z.object({ kind: z.literal("square"), side: integer() }),
  ]),
  label: z.union([integer(), z.string()]).default(0),
});

const Booking = z.object({
  day: z.string().date(),
  starts: z.string().datetime({ offset: true }),
  ticket: z.string().uuid(),
  seat: z.enum(["aisle", "window"]).default("aisle"),
  deck: z.nativeEnum({ Lower: 1, Upper: 2 }).default(1),
});

const booking = {
  input: Booking.extend({ day: Booking.shape.day.transform((day) => new Date(day)) }),
  output: Booking,
  handler: async (given) => record({ ...given, day: given.day.toISOString().slice(0, 10) }),
};

const base64 = () => z.string().base64();

const octets = {
  input: z.object({ data: base64().transform((text) => Buffer.from(text, "base64")) }),
  output: z.object({ data: base64(), hex: z.string() }),
  handler: ({ data }) => record({ data: data.toString("base64"), hex: data.toString("hex") }),
};

const limits = {
  input: z.object({
    schema: z.string().min(1).max(8).describe("One to eight characters."),
    copy: integer().min(0).max(9).default(1).describe("From 0 to 9."),
    title: z.array(z.string()).max(2).default([]),
  }),
  handler: record,
};

const namesakes = {
  input: z.object(Object.fromEntries(TOOLS.value.namesakes.inputSchema.required.map((name) => [name, z.boolean()]))),
  handler: record,
};

// A zod that writes its own JSON Schema refuses such a type.
const upload = !z.toJSONSchema && {
  input: z.object({ source: z.union([z.boolean(), z.instanceof(ReadableStream)]) }),
  handler: record,
};

const anything = {
  input: z.object({ options: z.record(z.string(), z.unknown()), items: z.array(z.unknown()).default([]) }),
  handler: sayAsJson,
};

const series = {
  input: z.object({ numbers: z.array(z.number()) }),
  output: HAS_ANY_OUTPUT ? z.array(z.number()) : undefined,
  handler({ numbers }) {
    const list = numbers.map(finite);
    // For structured content that is no object, the SDK writes the text itself.
    return HAS_ANY_OUTPUT ? { content: [], structuredContent: list } : sayAsJson(list);
  },
};

const tally = {
  input: z.object({ counts: z.record(z.string(), integer()), from: integer().default(0) }),
  handler({ counts, from }) {
    // Written by hand, as JSON.stringify takes no BigInt.
    const members = Object.entries(counts).map(([name, one]) => `${JSON.stringify(name)}:${sum(from, one)}`);
    return say(`{${members.join(",")}}`);
  },
};

const spot = {
  input: z.object({ at: z.array(integer()).length(2), name: z.string().nullable().default(null) }),
  handler: record,
};

const locate = {
  input: z.object({ template: z.enum(TOOLS.value.locate.inputSchema.properties.template.enum), value: z.string() }),
  handler({ template, value }) {
    const { uriTemplate } = TEMPLATES.value[template];
    const names = [...uriTemplate.matchAll(/(\w+)(\*?)[,}]/g)];
    const variables = names.map(([, name, exploded]) => [name, exploded ? [value, value] : value]);
    return say(new sdk.UriTemplate(uriTemplate).expand(Object.fromEntries(variables)));
  },
};

/** By name: the `input`, any `output`, and the `handler`. False for one that this release cannot have. */
export const TYPED = {
  echo: { input: { text: z.string() }, handler: echo },
  add,
  stock,
  survey,
  nap: { input: { ms: integer().default(0) }, handler: nap },
  count: { input: { steps: integer().default(3) }, handler: count },
  route,
  parcel,
  tree: { input: Tree, output: Tree, handler: record },
  subtree: { input: z.object({ node: Node }), output: Node, handler: ({ node }) => record(node) },
  figure: { input: Figure, output: Figure, handler: record },
  booking,
  octets,
  limits,
  namesakes,
  upload,
  anything,
  series,
  tally,
  spot,
  locate,
};

/** The forms that are declared as a type, by the name of the tool that asks. */
export const FORMS = {
  ask_form: z.object({
    dish: z.string().describe("What to cook."),
    guests: integer().min(1).max(8).default(2),
    spicy: z.boolean().default(false),
    note: z.string().optional(),
  }),
  ask_choice: z.object({
    seat: z.enum(["aisle", "window"]),
    meals: z.array(z.enum(["lunch", "dinner"])).default(["lunch"]),
  }),
};
