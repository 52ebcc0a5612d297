// The installed SDK, in one shape whatever its major version.

import { has, load } from "./installed.mjs";

async function spelling() {
  if (!has("@modelcontextprotocol/server")) return "./sdk_v1.mjs";
  // This was the last to come of all that sdk_v2.mjs uses.
  return "inputResponse" in (await load("@modelcontextprotocol/server")) ? "./sdk_v2.mjs" : "./sdk_v2_draft.mjs";
}

export const sdk = await import(await spelling());
