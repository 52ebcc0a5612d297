// Package server is the reference server on mcp-go.
//
// Whatever goes wrong here must be the SDK's doing, so nothing catches or repairs on its behalf, and its option
// to recover from a panic is off. The files with a build tag add what only later releases have, by setting the
// variables that are declared for them.
package server

import (
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"mcp-skew.invalid/adapter/go_common/declared"
	"mcp-skew.invalid/adapter/go_common/reference"
)

var (
	// laterOptions are those that turn on a part of the SDK.
	laterOptions []server.ServerOption
	// memberOptions declare a member of server.json each, by the member's name.
	memberOptions = map[string]func(declared.Part) server.ServerOption{}
	// taskOption is nil in a release with no tasks.
	taskOption server.ServerOption
	// eventStoreOption is nil in a release that cannot resume a stream.
	eventStoreOption server.StreamableHTTPOption
)

// A builder declares the reference's items on a server.
type builder struct {
	*server.MCPServer
	hasTasks bool
}

func build(mode string) *server.MCPServer {
	// With no sessions there is nothing to remember a subscription by.
	canSubscribe := mode != "stateless"
	options := append([]server.ServerOption{
		server.WithInstructions(reference.Server.Text("instructions")),
		server.WithToolCapabilities(true),
		server.WithPromptCapabilities(true),
		server.WithResourceCapabilities(canSubscribe, true),
		server.WithLogging(),
	}, laterOptions...)
	info := reference.Server.At("serverInfo")
	members := append(info.Without("name", "version").Parts(), reference.Server.At("capabilities").Parts()...)
	for _, member := range append(members, reference.Server.At("caching"), reference.Server.At("methods")) {
		if option := memberOptions[member.Name()]; option != nil {
			options = append(options, option(member))
		} else {
			member.Omit()
		}
	}
	// Tasks are left to the low-level mode, as each case that starts one costs a process.
	b := builder{hasTasks: mode == reference.LowLevel && taskOption != nil}
	if b.hasTasks {
		options = append(options, taskOption)
	}
	if mode == reference.LowLevel {
		options = append(options, server.WithPaginationLimit(reference.PageSize))
	}
	b.MCPServer = server.NewMCPServer(info.Text("name"), info.Text("version"), options...)
	reference.AddLasting(b)
	return b.MCPServer
}

// ServeStdio serves one client until its input ends.
func ServeStdio(mode string) error {
	return server.ServeStdio(build(mode))
}

// ServeHTTP serves Streamable HTTP. By default the SDK gives out session ids, and checks only their form.
func ServeHTTP(mode string) error {
	var options []server.StreamableHTTPOption
	switch mode {
	case "stateless":
		options = append(options, server.WithStateLess(true))
	case reference.LowLevel:
		options = append(options, server.WithStateful(true))
	case "resumable":
		if eventStoreOption == nil {
			return reference.ErrNoSuchMode
		}
		options = append(options, server.WithStateful(true), eventStoreOption)
	}
	return reference.ServeAt(reference.Endpoint, server.NewStreamableHTTPServer(build(mode), options...))
}

// ServeSSE serves HTTP+SSE. The SDK's one guard there is of the Host header, and is on by default.
func ServeSSE(mode string) error {
	handler := server.NewSSEServer(build(mode), server.WithSSEEndpoint(reference.Stream))
	return reference.Serve(reference.Stream, func(routes *http.ServeMux, _ string) { routes.Handle("/", handler) })
}
