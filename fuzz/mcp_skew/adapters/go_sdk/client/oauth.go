//go:build oauth

package client

import (
	"context"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"mcp-skew.invalid/adapter/go_common/control"
	"mcp-skew.invalid/adapter/go_common/declared"
	"mcp-skew.invalid/adapter/literal"
)

// newMachineHandler is nil in a release that lacks the client credentials grant.
var newMachineHandler func(*oauthex.ClientCredentials, *http.Client) (auth.OAuthHandler, error)

// An authorizingClient has the SDK's OAuth handler, which runs each flow within the call that needs it.
type authorizingClient struct {
	client
	// The SDK has no store for a registration but the handler itself, so that is what outlives a connection.
	handler auth.OAuthHandler
}

// RunAuthorizing follows the orders of the mode auth. The SDK's transport for HTTP+SSE takes no OAuth handler.
func RunAuthorizing() {
	control.FollowAuthorizing(new(authorizingClient), false)
}

func (c *authorizingClient) Features() []string {
	if newMachineHandler == nil {
		return []string{"state", "document", "stamp"}
	}
	return []string{"state", "document", "stamp", "client_credentials"}
}

func (c *authorizingClient) Connect(ctx context.Context, order declared.Part) (any, error) {
	if order.At("fresh").Value == true {
		c.handler = nil
	}
	if c.handler == nil {
		handler, err := newHandler(order.At("auth"))
		if err != nil {
			return nil, err
		}
		c.handler = handler
	}
	c.Client = mcp.NewClient(literal.New[mcp.Implementation](control.Info(order)), nil)
	return c.open(ctx, &mcp.StreamableClientTransport{
		Endpoint:     order.Text("url"),
		HTTPClient:   control.HTTPClient(order.At("auth", "headers"), order.At("auth", "stamp")),
		OAuthHandler: c.handler,
	}, nil)
}

func newHandler(given declared.Part) (auth.OAuthHandler, error) {
	metadata := literal.New[oauthex.ClientRegistrationMetadata](given.At("metadata"))
	ownHTTP := control.HTTPClient(given.At("stamp"))
	if slices.Contains(metadata.GrantTypes, "client_credentials") {
		return newMachineHandler(credentials(given.At("preset")), ownHTTP)
	}
	// Only later releases have this field.
	later := declared.Object{"requestRefreshToken": slices.Contains(metadata.GrantTypes, "refresh_token")}
	config := literal.New[auth.AuthorizationCodeHandlerConfig](declared.New(later))
	config.RedirectURL, config.AuthorizationCodeFetcher, config.Client = metadata.RedirectURIs[0], fetchCode, ownHTTP
	if given.Has("preset") {
		config.PreregisteredClient = credentials(given.At("preset"))
	} else {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: metadata}
	}
	if given.Has("document") {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: given.Text("document")}
	}
	return auth.NewAuthorizationCodeHandler(config)
}

func credentials(preset declared.Part) *oauthex.ClientCredentials {
	// Only later releases have a field for the issuer.
	own := literal.New[oauthex.ClientCredentials](preset.Only("issuer"))
	own.ClientID = preset.Text("client_id")
	if preset.Has("client_secret") {
		own.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: preset.Text("client_secret")}
	}
	return own
}

// fetchCode passes on the code, the state, and iss where the release has a field for it.
func fetchCode(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	query, err := control.Visit(ctx, args.URL)
	if err != nil {
		return nil, err
	}
	if !query.Has("code") {
		return nil, control.ErrNoCode
	}
	result := declared.Object{"code": query.Get("code"), "state": query.Get("state"), "iss": query.Get("iss")}
	return literal.New[auth.AuthorizationResult](declared.New(result)), nil
}
