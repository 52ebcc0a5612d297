// The reference server on stdio. The first argument, if any, is the mode.

import { sdk } from "./sdk.mjs";

const { build } = await import(process.argv[2] === "low-level" ? "./low_level.mjs" : "./reference.mjs");

await sdk.serveStdio(build);
