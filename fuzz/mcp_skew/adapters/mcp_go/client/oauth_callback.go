//go:build oauth_callback

package client

import "github.com/mark3labs/mcp-go/client/transport"

// This takes the whole query, and reads iss and any error in it.
func init() {
	finishFlow = (*transport.OAuthHandler).ProcessAuthorizationCallback
	authFeatures = append(authFeatures, "errors")
}
