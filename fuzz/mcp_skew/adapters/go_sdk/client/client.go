// Package client is the reference client on the official Go SDK.
//
// The files with a build tag add what only later releases have, by setting the variables that are declared for them.
package client

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcp-skew.invalid/adapter/go_common/control"
	"mcp-skew.invalid/adapter/go_common/declared"
	"mcp-skew.invalid/adapter/literal"
)

var (
	features = []string{"_meta", "capabilities", "info", "headers", "handlers=none"}
	// legacyOptions keep a session to the revisions that have a handshake.
	legacyOptions *mcp.ClientSessionOptions
)

type client struct {
	*mcp.Client
	*mcp.ClientSession
}

// Run follows the orders on stdin.
func Run() {
	control.Follow(new(client))
}

func (c *client) Features() []string {
	return append(slices.Sorted(maps.Keys(calls)), features...)
}

func (c *client) Connect(ctx context.Context, setup declared.Part) (any, error) {
	c.Client = mcp.NewClient(literal.New[mcp.Implementation](control.Info(setup)), clientOptions(setup))
	if control.Capabilities(setup).Has("roots") {
		addRoots(c.Client)
	}
	var options *mcp.ClientSessionOptions
	if setup.Text("options", "version") == "legacy" {
		options = legacyOptions
	}
	if setup.Text("transport") == "sse" {
		lasting, keep := control.ForStream(ctx)
		defer keep()
		ctx = lasting
	}
	return c.open(ctx, transport(setup), options)
}

func (c *client) open(ctx context.Context, transport mcp.Transport, options *mcp.ClientSessionOptions) (any, error) {
	var err error
	if c.ClientSession, err = c.Client.Connect(ctx, transport, options); err != nil {
		return nil, err
	}
	return c.InitializeResult(), nil
}

// The SDK takes headers only by way of an HTTP client.
func transport(setup declared.Part) mcp.Transport {
	url, headers := setup.Text("url"), setup.At("options", "headers")
	switch setup.Text("transport") {
	case "stdio":
		program, args := control.Relay(setup)
		return &mcp.CommandTransport{Command: exec.Command(program, args...)}
	case "sse":
		return &mcp.SSEClientTransport{Endpoint: url, HTTPClient: control.HTTPClient(headers)}
	default:
		return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: control.HTTPClient(headers)}
	}
}

func (c *client) Details(err error) (code, data any) {
	var refusal *jsonrpc.Error
	if !errors.As(err, &refusal) {
		return nil, nil
	}
	if len(refusal.Data) > 0 {
		data = refusal.Data
	}
	return refusal.Code, data
}
