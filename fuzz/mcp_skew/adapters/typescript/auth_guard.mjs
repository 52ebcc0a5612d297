// The release's own bearer middleware and metadata routes, for the mode `auth`.
//
// The verifier checks only the signature of the harness's made-up tokens, so that all else is left to the SDK.

import { createHmac } from "node:crypto";

import { AUTHORIZATION } from "./declared.mjs";
import { has, load } from "./installed.mjs";

const V1 = "@modelcontextprotocol/sdk";
const { key, issuer, scope } = AUTHORIZATION.value;
const CHECKS = AUTHORIZATION.at("checks");
const SERVER_METADATA = {
  issuer,
  authorization_endpoint: `${issuer}/authorize`,
  token_endpoint: `${issuer}/token`,
  response_types_supported: ["code"],
};

const core = has("@modelcontextprotocol/server") ? await load("@modelcontextprotocol/server") : undefined;
export const HAS_GUARD = core ? "requireBearerAuth" in core : has(`${V1}/dist/esm/server/auth/router.js`);

function verifierOf(invalid) {
  return {
    async verifyAccessToken(token) {
      const [head, body, signature] = token.split(".");
      if (createHmac("sha256", key).update(`${head}.${body}`).digest("base64url") !== signature) throw invalid();
      const claims = JSON.parse(Buffer.from(body, "base64url"));
      const scopes = claims.scope.split(" ").filter(Boolean);
      return { token, clientId: claims.client_id, scopes, expiresAt: claims.exp, resource: new URL(claims.aud) };
    },
  };
}

/** `check` is the SDK's function that reads the options. */
function optionsOf(check, url, invalid) {
  // It is the author who finds the session of a request.
  CHECKS.omit("sessions");
  if (!String(check).includes("expectedResource")) CHECKS.omit("audience");
  return { verifier: verifierOf(invalid), requiredScopes: [scope], expectedResource: url };
}

/** v2: a handler of web requests, behind the guard. */
export function guardedFetch(fetch, url) {
  const invalid = () => new core.OAuthError(core.OAuthErrorCode.InvalidToken, "The signature is wrong");
  const resourceMetadataUrl = core.getOAuthProtectedResourceMetadataUrl(url);
  const admit = core.requireBearerAuth({ ...optionsOf(core.verifyBearerToken, url, invalid), resourceMetadataUrl });
  const metadata = { oauthMetadata: SERVER_METADATA, resourceServerUrl: url, scopesSupported: [scope] };
  return async (request) => {
    if (new URL(request.url).pathname !== url.pathname) {
      return core.oauthMetadataResponse(request, metadata) ?? new Response(null, { status: 404 });
    }
    const authInfo = await admit(request);
    return authInfo instanceof Response ? authInfo : fetch(request, { authInfo });
  };
}

/** v1: a handler of Node's requests, in an Express app with the SDK's middleware. */
export async function guardedApp(serve, url) {
  const part = (path) => load(`${V1}/server/auth/${path}.js`);
  const [{ default: express }, routes, { requireBearerAuth }, { InvalidTokenError }] = await Promise.all([
    load("express"),
    ...["router", "middleware/bearerAuth", "errors"].map(part),
  ]);
  const options = optionsOf(requireBearerAuth, url, () => new InvalidTokenError("The signature is wrong"));
  const app = express();
  if (routes.mcpAuthMetadataRouter) {
    const metadata = { oauthMetadata: SERVER_METADATA, resourceServerUrl: url, scopesSupported: [scope] };
    app.use(routes.mcpAuthMetadataRouter(metadata));
    options.resourceMetadataUrl = routes.getOAuthProtectedResourceMetadataUrl(url);
  } else {
    // At first a server was its own authorization server, and the middleware asked that under this name.
    options.provider = { ...options.verifier, clientsStore: {} };
    app.use(routes.mcpAuthRouter({ provider: options.provider, issuerUrl: new URL(url.origin) }));
  }
  return app.all(url.pathname, requireBearerAuth(options), (request, response) => serve(request, response));
}
