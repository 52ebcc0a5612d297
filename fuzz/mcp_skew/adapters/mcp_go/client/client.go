// Package client is the reference client on mcp-go.
//
// The files with a build tag add what only later releases have, by setting the variables that are declared for them.
package client

import (
	"context"
	"errors"
	"maps"
	"slices"

	sdk "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"mcp-skew.invalid/adapter/go_common/control"
	"mcp-skew.invalid/adapter/go_common/declared"
	"mcp-skew.invalid/adapter/go_common/reference"
	"mcp-skew.invalid/adapter/literal"
)

var (
	features = []string{"_meta", "capabilities", "info", "headers", "handlers=none"}
	// legacyOption keeps a client to the revisions that have a handshake. It is nil in a release with no others.
	legacyOption sdk.ClientOption
	// errOnlySSE tells a caller to begin again over HTTP+SSE. It is nil in a release with no such error.
	errOnlySSE error
)

// The SDK gives its caller no error's code, but for some codes it has an error to compare with.
var codes = map[error]int{
	mcp.ErrParseError:         mcp.PARSE_ERROR,
	mcp.ErrInvalidRequest:     mcp.INVALID_REQUEST,
	mcp.ErrMethodNotFound:     mcp.METHOD_NOT_FOUND,
	mcp.ErrInvalidParams:      mcp.INVALID_PARAMS,
	mcp.ErrInternalError:      mcp.INTERNAL_ERROR,
	mcp.ErrRequestInterrupted: mcp.REQUEST_INTERRUPTED,
	mcp.ErrResourceNotFound:   mcp.RESOURCE_NOT_FOUND,
}

// typedErrors find the code and the data in an error that has a type of its own.
var typedErrors []func(err error) (code, data any)

type client struct {
	*sdk.Client
	isModern bool
}

// Run follows the orders on stdin.
func Run() {
	control.Follow(new(client))
}

func (c *client) Features() []string {
	return append(slices.Sorted(maps.Keys(calls)), features...)
}

func (c *client) Connect(ctx context.Context, setup declared.Part) (any, error) {
	if setup.Has("options", "fallback") {
		result, err := c.open(ctx, setup.With("transport", "http"))
		if !errors.Is(err, errOnlySSE) {
			return result, err
		}
		c.Close()
	}
	return c.open(ctx, setup)
}

func (c *client) open(ctx context.Context, setup declared.Part) (any, error) {
	options, isLegacy := callbacks(setup), legacyOption == nil || setup.Text("options", "version") == "legacy"
	if isLegacy && legacyOption != nil {
		options = append(options, legacyOption)
	}
	connection, err := newTransport(setup, isLegacy)
	if err != nil {
		return nil, err
	}
	c.Client = sdk.NewClient(connection, options...)
	c.OnNotification(func(notification mcp.JSONRPCNotification) {
		if control.HasHandlers(setup) || notification.Method == reference.Progress {
			control.Notified(notification.Method, notification.Params)
		}
	})
	// The connection lasts as long as this context.
	lasting, keep := control.ForStream(ctx)
	err = c.Start(lasting)
	keep()
	if err != nil {
		return nil, err
	}
	request := initializeRequest(setup)
	literal.Fill(&request.Params.Capabilities, control.Capabilities(setup))
	result, err := c.Initialize(ctx, request)
	if err != nil {
		return nil, err
	}
	c.isModern = result.ProtocolVersion >= reference.FirstModern
	if c.isModern {
		// There this sends nothing, and the SDK puts the level into each request.
		err = c.SetLevel(ctx, mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: mcp.LoggingLevelDebug}})
	}
	return result, err
}

func initializeRequest(setup declared.Part) (request mcp.InitializeRequest) {
	literal.Fill(&request.Params.ClientInfo, control.Info(setup))
	// At first the SDK had no default for this, and its examples set it.
	if legacyOption == nil {
		request.Params.ProtocolVersion = mcp.LATEST_PROTOCOL_VERSION
	}
	return request
}

func newTransport(setup declared.Part, isLegacy bool) (transport.Interface, error) {
	if setup.Text("transport") == "stdio" {
		program, args := control.Relay(setup)
		return transport.NewStdio(program, nil, args...), nil
	}
	headers := *literal.New[map[string]string](setup.At("options", "headers"))
	if setup.Text("transport") == "sse" {
		return transport.NewSSE(setup.Text("url"), transport.WithHeaders(headers))
	}
	options := []transport.StreamableHTTPCOption{transport.WithHTTPHeaders(headers)}
	// This opens the GET stream. It also rules out 2026-07-28, so a client that may speak that does without.
	if isLegacy {
		options = append(options, transport.WithContinuousListening())
	}
	return transport.NewStreamableHTTP(setup.Text("url"), options...)
}

func (c *client) Details(err error) (code, data any) {
	for known, code := range codes {
		if errors.Is(err, known) {
			return code, nil
		}
	}
	for _, details := range typedErrors {
		if code, data = details(err); code != nil {
			break
		}
	}
	return code, data
}
