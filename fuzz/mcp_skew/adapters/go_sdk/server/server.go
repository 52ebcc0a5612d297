// Package server is the reference server on the official Go SDK.
//
// Whatever goes wrong here must be the SDK's doing, so nothing catches or repairs on its behalf.
// The files with a build tag add what only later releases have, by setting the variables that are declared for them.
package server

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcp-skew.invalid/adapter/go_common/reference"
	"mcp-skew.invalid/adapter/literal"
)

var (
	setCacheHints = func(*mcp.ServerOptions) { reference.Server.Omit("caching") }
	addOwnMethods = func(*mcp.Server) { reference.Server.Omit("methods") }
	checkOrigin   = func(*mcp.StreamableHTTPOptions) {}
)

// A builder declares the reference's items on a server.
type builder struct {
	*mcp.Server
	mode string
}

func build(mode string) *mcp.Server {
	options := &mcp.ServerOptions{
		Instructions:      reference.Server.Text("instructions"),
		Capabilities:      literal.New[mcp.ServerCapabilities](reference.Server.At("capabilities")),
		CompletionHandler: complete,
		// The SDK keeps the subscriptions, once the author has agreed to them.
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	}
	// The SDK declares this by default, but not beside capabilities of the author's own.
	options.Capabilities.Logging = &mcp.LoggingCapabilities{}
	setCacheHints(options)
	if mode == reference.LowLevel {
		options.PageSize = reference.PageSize
	}
	info := literal.New[mcp.Implementation](reference.Server.At("serverInfo"))
	b := builder{mcp.NewServer(info, options), mode}
	if mode == reference.LowLevel {
		addOwnMethods(b.Server)
	} else {
		reference.Server.Omit("methods")
	}
	reference.AddLasting(b)
	return b.Server
}

// ServeStdio serves one client until its input ends.
func ServeStdio(mode string) error {
	return build(mode).Run(context.Background(), &mcp.StdioTransport{})
}

// ServeHTTP serves Streamable HTTP. The SDK speaks 2026-07-28 there only in the mode stateless.
func ServeHTTP(mode string) error {
	options := &mcp.StreamableHTTPOptions{Stateless: mode == "stateless", JSONResponse: mode == "json"}
	if mode == "resumable" {
		options.EventStore = mcp.NewMemoryEventStore(nil)
	}
	if options.Stateless || options.JSONResponse || options.EventStore != nil {
		checkOrigin(options)
	}
	return reference.ServeAt(reference.Endpoint, mcp.NewStreamableHTTPHandler(forEveryRequest(build(mode)), options))
}

// ServeSSE serves HTTP+SSE. The SDK's one guard there is of the Host header, and is on by default.
func ServeSSE(mode string) error {
	return reference.ServeAt(reference.Stream, mcp.NewSSEHandler(forEveryRequest(build(mode)), nil))
}

func forEveryRequest(server *mcp.Server) func(*http.Request) *mcp.Server {
	return func(*http.Request) *mcp.Server { return server }
}
