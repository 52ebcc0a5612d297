package client

import (
	"context"
	"sync"
	"sync/atomic"

	sdk "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"

	"mcp-skew.invalid/adapter/go_common/control"
	"mcp-skew.invalid/adapter/go_common/declared"
	"mcp-skew.invalid/adapter/literal"
)

const mostFlows = 3

var authFeatures = []string{"state", "stamp"}

// An authorizingClient has the SDK's OAuth handler. The SDK fails a call that needs the user, and it is the caller
// who runs the flow and tries again.
type authorizingClient struct {
	client
	// stored has the tokens and the registration. It outlives a connection, as a file would.
	stored sdk.OAuthConfig
	given  declared.Part
	// A handler remembers one flow at a time.
	inFlow    sync.Mutex
	flowsDone atomic.Int64
}

// RunAuthorizing follows the orders of the mode auth.
func RunAuthorizing() {
	control.FollowAuthorizing(new(authorizingClient), true)
}

func (c *authorizingClient) Features() []string {
	return authFeatures
}

func (c *authorizingClient) Connect(ctx context.Context, order declared.Part) (result any, err error) {
	if order.At("fresh").Value == true || c.stored.TokenStore == nil {
		c.stored = newConfig(order.At("auth"))
	}
	c.given = order.At("auth")
	if c.Client, err = newOAuthClient(order, c.stored); err != nil {
		return nil, err
	}
	request := initializeRequest(order)
	// The connection lasts as long as the context of Start.
	_, err = c.authorized(ctx, func() (any, error) { return nil, c.Start(context.Background()) })
	if err == nil {
		result, err = c.authorized(ctx, func() (any, error) { return c.Initialize(ctx, request) })
	}
	if err != nil {
		c.Close()
	}
	return result, err
}

func newOAuthClient(order declared.Part, config sdk.OAuthConfig) (*sdk.Client, error) {
	url, headers := order.Text("url"), *literal.New[map[string]string](order.At("auth", "headers"))
	forSSE := []transport.ClientOption{transport.WithHeaders(headers)}
	forHTTP := []transport.StreamableHTTPCOption{transport.WithHTTPHeaders(headers)}
	if own := config.HTTPClient; own != nil {
		forSSE, forHTTP = append(forSSE, transport.WithHTTPClient(own)), append(forHTTP, transport.WithHTTPBasicClient(own))
	}
	if order.Text("transport") == "sse" {
		return sdk.NewOAuthSSEClient(url, config, forSSE...)
	}
	return sdk.NewOAuthStreamableHttpClient(url, config, forHTTP...)
}

func (c *authorizingClient) Call(ctx context.Context, method string, params declared.Part) (any, error) {
	return c.authorized(ctx, func() (any, error) { return c.client.Call(ctx, method, params) })
}

// authorized does something, and does it again each time that the user has come back from authorizing.
func (c *authorizingClient) authorized(ctx context.Context, attempt func() (any, error)) (any, error) {
	for flows := 0; ; flows++ {
		doneBefore := c.flowsDone.Load()
		result, err := attempt()
		if !sdk.IsOAuthAuthorizationRequiredError(err) || flows == mostFlows {
			return result, err
		}
		if err := c.authorizeOnce(ctx, sdk.GetOAuthHandler(err), doneBefore); err != nil {
			return nil, err
		}
	}
}

// authorizeOnce runs a flow, unless another call has run one since this call was sent.
func (c *authorizingClient) authorizeOnce(ctx context.Context, handler *transport.OAuthHandler, doneBefore int64) error {
	c.inFlow.Lock()
	defer c.inFlow.Unlock()
	if c.flowsDone.Load() != doneBefore {
		return nil
	}
	err := runFlow(ctx, handler, c.given)
	saveRegistration(&c.stored, handler)
	if err == nil {
		c.flowsDone.Add(1)
	}
	return err
}
