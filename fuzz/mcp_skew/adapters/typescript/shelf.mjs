// The items that come and go on one `McpServer`. Each kind takes another of the SDK's ways to change a list.

import { PROMPTS } from "./declared.mjs";

// With no session a server may live for only one request, so the next one has to start as this one ended.
let startsFull = false;

export class Shelf {
  #server;
  #registrars;
  #tools;
  #removable = [];

  /** `registrars` has functions for the `tools`, the `resource` and the `prompt`. Each gives the SDK's handle. */
  constructor(server, serving, registrars) {
    this.#server = server;
    this.#registrars = registrars;
    this.#tools = registrars.tools.map((register) => register(server, serving));
    for (const tool of this.#tools) tool.disable();
    if (startsFull) this.#fill();
  }

  set(present, { ctx, notifier }) {
    if (present === this.#removable.length > 0) return;
    if (present) this.#fill();
    else this.#empty();
    if (!ctx.sessionId) startsFull = present;
    notifier?.toolsChanged();
    notifier?.promptsChanged();
    notifier?.resourcesChanged();
  }

  #fill() {
    for (const tool of this.#tools) tool.enable();
    const prompt = this.#registrars.prompt(this.#server);
    // The prompt is changed and changed back, so that it is as declared only if the last update works.
    prompt.update({ description: "A draft.", enabled: false });
    prompt.update({ description: PROMPTS.value.extra.description, enabled: true });
    this.#removable = [prompt, this.#registrars.resource(this.#server)];
  }

  #empty() {
    for (const tool of this.#tools) tool.disable();
    for (const handle of this.#removable.splice(0)) handle.remove();
  }
}
