// Read the reference's data in ../reference, and keep a list of the parts that this release cannot declare.
//
// The harness asks for that list, and verifies all the rest.

import { readFileSync } from "node:fs";

const omitted = new Set();

/** JSON pointers into the data, each beginning with the name of its file. */
export const omissions = () => [...omitted].sort();

/** A value in the data, which knows where it is. */
class Part {
  constructor(value, pointer) {
    this.value = value;
    this.pointer = pointer;
    this.name = pointer.split("/").at(-1);
  }

  at(...path) {
    return path.reduce((part, key) => new Part(part.value[key], `${part.pointer}/${key}`), this);
  }

  parts() {
    return Object.keys(this.value).map((key) => this.at(key));
  }

  /** Those of these members that it has. */
  pick(members) {
    return Object.fromEntries(Object.entries(this.value).filter(([name]) => members.includes(name)));
  }

  /** Leave out those of these members that it has; with none named, all of it. */
  omit(...members) {
    if (!members.length) omitted.add(this.pointer);
    for (const name of Object.keys(this.pick(members))) omitted.add(this.at(name).pointer);
  }

  /** The members that are among the options which the SDK takes. The rest are omitted. */
  options(members, taken) {
    for (const name of members) if (!taken.includes(name)) this.omit(name);
    return this.pick(members.filter((name) => taken.includes(name)));
  }
}

const read = (name) =>
  new Part(JSON.parse(readFileSync(new URL(`../reference/${name}.json`, import.meta.url))), `/${name}`);

export const [SERVER, TOOLS, RESOURCES, TEMPLATES, PROMPTS, AUTHORIZATION] = [
  "server",
  "tools",
  "resources",
  "templates",
  "prompts",
  "authorization",
].map(read);

// Every number is a double, and the SDK has no log of its own with a level to set.
SERVER.omit("numbers", "logLevel");
