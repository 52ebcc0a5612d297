// The event store of the mode `resumable`, which the SDK leaves to the author.

import { randomUUID } from "node:crypto";

// Far more than a case sends. Without a limit, a long run would exhaust the server's memory.
const KEPT_EVENTS = 1000;

/** For one session. */
export class EventStore {
  #events = new Map();

  async storeEvent(stream, message) {
    const id = randomUUID();
    this.#events.set(id, { stream, message });
    if (this.#events.size > KEPT_EVENTS) this.#events.delete(this.#events.keys().next().value);
    return id;
  }

  async getStreamIdForEventId(id) {
    return this.#events.get(id)?.stream;
  }

  async replayEventsAfter(lastId, { send }) {
    let wanted;
    // A Map is walked in the order of insertion, which takes in what is stored meanwhile.
    for (const [id, { stream, message }] of this.#events) {
      if (id === lastId) wanted = stream;
      // A priming event is stored with an empty message, and is not replayed.
      else if (stream === wanted && "jsonrpc" in message) await send(id, message);
    }
    return wanted ?? "";
  }
}
