//go:build oauth && client_credentials

package client

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/auth/extauth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

func init() {
	newMachineHandler = func(preset *oauthex.ClientCredentials, own *http.Client) (auth.OAuthHandler, error) {
		return extauth.NewClientCredentialsHandler(&extauth.ClientCredentialsHandlerConfig{Credentials: preset, HTTPClient: own})
	}
}
