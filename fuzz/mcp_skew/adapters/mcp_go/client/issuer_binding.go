//go:build issuer_binding

package client

import "github.com/mark3labs/mcp-go/client/transport"

func init() {
	errOtherIssuer = transport.ErrAuthorizationServerChanged
}
