// Reach the packages of the environment in which this process was started.
//
// Node looks for a package beside the importing file, and these scripts live outside the environment.
// So each environment holds a module, import.mjs, that imports on their behalf.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/** Import a package, or one of its subpaths. */
export const { default: load } = await import(pathToFileURL("import.mjs"));

/** Whether a package, or a file in one, is installed. One that is there but broken must fail in `load`. */
export const has = (path) => existsSync(join("node_modules", path));

/** Import a subpath of a package; undefined if the release has no such part. */
export function loadIfExported(name, part) {
  const { exports } = JSON.parse(readFileSync(join("node_modules", name, "package.json")));
  return exports?.[`./${part}`] && load(`${name}/${part}`);
}

/** Import a subpath of a package, or the package itself if that part is not yet split off. */
export const loadPart = (name, part) => loadIfExported(name, part) ?? load(name);
