// The reference server on stdio.

import { build, sdk } from "./reference.mjs";

await sdk.serveStdio(build);
