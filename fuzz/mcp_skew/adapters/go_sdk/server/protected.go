package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"mcp-skew.invalid/adapter/go_common/reference"
)

const metadataPath = "/.well-known/oauth-protected-resource" + reference.Endpoint

// ServeProtected serves Streamable HTTP behind the SDK's bearer middleware, with its handler of metadata.
func ServeProtected(mode string) error {
	// The middleware is not told a token's audience. The SDK's example has the author's verifier compare it.
	reference.Authorization.At("checks").Omit("audience")
	scopes := []string{reference.Authorization.Text("scope")}
	handler := mcp.NewStreamableHTTPHandler(forEveryRequest(build(mode)), nil)
	return reference.Serve(reference.Endpoint, func(routes *http.ServeMux, origin string) {
		options := &auth.RequireBearerTokenOptions{Scopes: scopes, ResourceMetadataURL: origin + metadataPath}
		routes.Handle(reference.Endpoint, auth.RequireBearerToken(verify, options)(handler))
		routes.Handle(metadataPath, auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
			Resource:             origin + reference.Endpoint,
			AuthorizationServers: []string{reference.Authorization.Text("issuer")},
			ScopesSupported:      scopes,
		}))
	})
}

func verify(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	claims, isSigned := reference.ClaimsOf(token)
	if !isSigned {
		return nil, auth.ErrInvalidToken
	}
	return &auth.TokenInfo{
		Scopes:     strings.Fields(claims.Scope),
		Expiration: time.Unix(claims.Expiry, 0),
		UserID:     claims.Subject,
	}, nil
}
