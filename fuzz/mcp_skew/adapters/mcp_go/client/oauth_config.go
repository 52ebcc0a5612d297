package client

import (
	"strings"

	sdk "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"

	"mcp-skew.invalid/adapter/go_common/control"
	"mcp-skew.invalid/adapter/go_common/declared"
	"mcp-skew.invalid/adapter/literal"
)

// newConfig is for the member auth of an order. Of a client's metadata the SDK takes only the name, a redirect URI
// and the scopes.
func newConfig(given declared.Part) sdk.OAuthConfig {
	metadata, preset := given.At("metadata"), given.At("preset")
	config := sdk.OAuthConfig{
		ClientID:     preset.Text("client_id"),
		ClientSecret: preset.Text("client_secret"),
		RedirectURI:  metadata.At("redirect_uris").Parts()[0].Text(),
		Scopes:       strings.Fields(metadata.Text("scope")),
		TokenStore:   sdk.NewMemoryTokenStore(),
		PKCEEnabled:  true,
		HTTPClient:   control.HTTPClient(given.At("stamp")),
	}
	setLaterFields(&config, preset.Text("issuer"), preset.Text("token_endpoint_auth_method"))
	return config
}

// saveRegistration keeps what the SDK's guide has a caller keep for a restart.
func saveRegistration(config *sdk.OAuthConfig, handler *transport.OAuthHandler) {
	config.ClientID, config.ClientSecret = handler.GetClientID(), handler.GetClientSecret()
	var issuer, method string
	if later, has := any(handler).(interface{ GetCredentialsIssuer() string }); has {
		issuer = later.GetCredentialsIssuer()
	}
	if later, has := any(handler).(interface{ GetTokenEndpointAuthMethod() string }); has {
		method = later.GetTokenEndpointAuthMethod()
	}
	setLaterFields(config, issuer, method)
}

// setLaterFields sets those of the two that the release has.
func setLaterFields(config *sdk.OAuthConfig, issuer, method string) {
	literal.Fill(config, declared.New(declared.Object{"credentialsIssuer": issuer, "tokenEndpointAuthMethod": method}))
}
