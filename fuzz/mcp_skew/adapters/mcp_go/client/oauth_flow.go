package client

import (
	"context"
	"errors"
	"net/url"

	sdk "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"

	"mcp-skew.invalid/adapter/go_common/control"
	"mcp-skew.invalid/adapter/go_common/declared"
)

// errOtherIssuer says that the credentials are those of a former authorization server. It is nil in a release that
// does not notice.
var errOtherIssuer error

// finishFlow redeems the code that the user came back with.
var finishFlow = func(handler *transport.OAuthHandler, ctx context.Context, query url.Values, verifier string) error {
	if !query.Has("code") {
		return control.ErrNoCode
	}
	return handler.ProcessAuthorizationResponse(ctx, query.Get("code"), query.Get("state"), verifier)
}

// runFlow takes the steps of the SDK's example. It is given the member auth of an order.
func runFlow(ctx context.Context, handler *transport.OAuthHandler, given declared.Part) error {
	verifier, err := sdk.GenerateCodeVerifier()
	if err != nil {
		return err
	}
	state, err := sdk.GenerateState()
	if err != nil {
		return err
	}
	name, challenge := given.Text("metadata", "client_name"), sdk.GenerateCodeChallenge(verifier)
	if handler.GetClientID() == "" {
		if err := handler.RegisterClient(ctx, name); err != nil {
			return err
		}
	}
	address, err := handler.GetAuthorizationURL(ctx, state, challenge)
	// The SDK's guide leaves it to the caller to replace a registration that it has restored.
	if err != nil && errors.Is(err, errOtherIssuer) && !given.Has("preset") {
		if err = handler.RegisterClient(ctx, name); err == nil {
			address, err = handler.GetAuthorizationURL(ctx, state, challenge)
		}
	}
	if err != nil {
		return err
	}
	query, err := control.Visit(ctx, address)
	if err != nil {
		return err
	}
	return finishFlow(handler, ctx, query, verifier)
}
