// The reference server on stdio.

import { build } from "./reference.mjs";
import { sdk } from "./sdk.mjs";

await sdk.serveStdio(build);
