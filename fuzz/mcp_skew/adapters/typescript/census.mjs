// Count what the process holds, so that growth over many requests shows on the wire.

import { readdirSync } from "node:fs";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

let collectGarbage;

export function census() {
  // The flag holds only for contexts that are made after it is set.
  if (!collectGarbage) {
    setFlagsFromString("--expose-gc");
    collectGarbage = runInNewContext("gc");
  }
  collectGarbage();
  // Compiled code grows as the server warms up, and is not what it holds for a client.
  const spaces = getHeapSpaceStatistics().filter((space) => !space.space_name.includes("code"));
  return {
    tasks: process.getActiveResourcesInfo().filter((kind) => kind === "Timeout" || kind === "Immediate").length,
    descriptors: readdirSync("/dev/fd").length,
    memory: spaces.reduce((sum, space) => sum + space.space_used_size, 0),
  };
}
