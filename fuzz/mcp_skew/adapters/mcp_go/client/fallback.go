//go:build fallback

package client

import "github.com/mark3labs/mcp-go/client/transport"

func init() {
	errOnlySSE = transport.ErrLegacySSEServer
	features = append(features, "fallback")
}
