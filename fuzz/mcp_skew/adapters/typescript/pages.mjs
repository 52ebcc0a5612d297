// Serve a list that never changes in small pages, and refuse each cursor that was not given out for it.

import { sdk } from "./sdk.mjs";

const PAGE_SIZE = 3;
const INVALID_PARAMS = -32602;

/** A function from a request's params to its page, which has the items under `member`. */
export function paged(member, items) {
  const cursorAt = (start) => Buffer.from(JSON.stringify({ list: member, start })).toString("base64url");
  const pages = new Map();
  for (let start = 0; start < items.length; start += PAGE_SIZE) {
    const end = start + PAGE_SIZE;
    const page = { [member]: items.slice(start, end), ...(end < items.length && { nextCursor: cursorAt(end) }) };
    pages.set(start ? cursorAt(start) : undefined, page);
  }
  return ({ cursor }) => {
    if (!pages.has(cursor)) throw new sdk.ProtocolError(INVALID_PARAMS, "Invalid cursor");
    return pages.get(cursor);
  };
}
