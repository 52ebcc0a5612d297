// An OAuth provider that only stores what the SDK gives it, as the `auth` member of an order asks for.

import { randomUUID } from "node:crypto";

/** A user who agrees at once. The harness's redirect is read, and not followed. */
async function visit(url) {
  if (url.hostname !== "127.0.0.1") throw new Error("the authorization URL is not the harness's");
  const response = await fetch(url, { redirect: "manual" });
  return new URL(response.headers.get("location") ?? "about:blank").searchParams;
}

/** `stored` outlives a connection, as a file would. `callback` holds what the user came back with. */
export function providerOf({ metadata, preset, document }, stored) {
  const keep = (name) => (value) => void (stored[name] = JSON.parse(JSON.stringify(value)));
  stored.client ??= preset;
  return {
    callback: undefined,
    redirectUrl: metadata.redirect_uris[0],
    clientMetadata: metadata,
    clientMetadataUrl: document,
    state: () => randomUUID(),
    clientInformation: () => stored.client,
    saveClientInformation: keep("client"),
    tokens: () => stored.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => stored.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => stored.discovery,
    saveDiscoveryState: keep("discovery"),
    invalidateCredentials(scope) {
      for (const name of scope === "all" ? Object.keys(stored) : [scope]) delete stored[name];
      stored.client ??= preset;
    },
    async redirectToAuthorization(url) {
      this.callback = await visit(url);
    },
  };
}
