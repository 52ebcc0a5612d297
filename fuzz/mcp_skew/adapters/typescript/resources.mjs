// What the reference's resources and templates hold. A template reports the variables that it was given.

import { TEMPLATES } from "./declared.mjs";
import { sdk } from "./sdk.mjs";

/** What a list tells of a resource or a template, beside its name and its URI. */
export const MEMBERS = ["title", "description", "mimeType", "size", "icons", "annotations", "_meta"];

export function read(resource) {
  const { raises, json } = resource.value;
  if (raises) throw new Error(raises);
  const contents = resource.pick(["uri", "mimeType", "text", "blob"]);
  return { contents: [json ? { ...contents, text: JSON.stringify(json) } : contents] };
}

export function readTemplate({ name, value }, uri, variables) {
  if (value.raises) throw sdk.notFound(uri);
  // The SDK gives an exploded variable with one value as that value.
  const given = name === "branch" ? { steps: [variables.steps].flat() } : variables;
  const text = name === "note" ? `Note: ${given.name}` : JSON.stringify(given);
  return { contents: [{ uri, mimeType: value.mimeType, text }] };
}

/** The SDK takes an operator that it does not know for a part of the variable's name, and then expands nothing. */
function isParsed({ value: { uriTemplate } }) {
  const [, name] = uriTemplate.match(/\{\W?(\w+)/);
  return new sdk.UriTemplate(uriTemplate).expand({ [name]: "specimen" }).includes("specimen");
}

export const PARSED_TEMPLATES = TEMPLATES.parts().filter((template) => isParsed(template) || template.omit());
