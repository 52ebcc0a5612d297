// What the reference's prompts say, and how their arguments and those of the templates are completed.

const asked = (text) => [{ role: "user", content: { type: "text", text } }];

const WRITTEN = {
  greet: ({ who, tone = "friendly" }) => asked(`Greet ${who} in a ${tone} tone.`),
  review: ({ style = "any", line = "any" }) => asked(JSON.stringify({ style, line })),
};

export function render({ name, value: { description, messages, raises } }, given) {
  if (raises) throw new Error(raises);
  return { description, messages: messages ?? WRITTEN[name](given) };
}

/** A function from the typed text and its context to all the values. Undefined for an argument with none. */
export function completer({ name, value: { completes = {} } }, argument) {
  if (name === "review" && argument === "style") {
    return async (typed, context) => [typed, context?.arguments?.line].filter((one) => one !== undefined);
  }
  if (!Object.hasOwn(completes, argument)) return undefined;
  return (typed) => completes[argument].filter((choice) => choice.startsWith(typed));
}
