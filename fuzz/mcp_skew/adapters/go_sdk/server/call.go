package server

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcp-skew.invalid/adapter/go_common/declared"
	"mcp-skew.invalid/adapter/go_common/reference"
	"mcp-skew.invalid/adapter/literal"
)

// A call is the SDK's request as a reference.Call.
type call struct {
	ctx     context.Context
	server  builder
	request mcp.Request
}

func (c call) session() *mcp.ServerSession {
	return c.request.GetSession().(*mcp.ServerSession)
}

func (c call) Context() context.Context {
	return c.ctx
}

func (c call) Meta() declared.Object {
	return c.request.GetParams().GetMeta()
}

func (c call) Revision() string {
	if request, ok := c.request.(interface{ ProtocolVersion() string }); ok {
		return request.ProtocolVersion()
	}
	if handshake := c.session().InitializeParams(); handshake != nil {
		return handshake.ProtocolVersion
	}
	return ""
}

func (c call) Capabilities() any {
	var capabilities *mcp.ClientCapabilities
	if request, ok := c.request.(interface {
		ClientCapabilities() *mcp.ClientCapabilities
	}); ok {
		capabilities = request.ClientCapabilities()
	} else if handshake := c.session().InitializeParams(); handshake != nil {
		capabilities = handshake.Capabilities
	}
	if capabilities == nil {
		return nil
	}
	// The deprecated field Roots is there for every client.
	return declared.Object{
		"roots": capabilities.RootsV2, "sampling": capabilities.Sampling, "elicitation": modesOf(capabilities.Elicitation),
	}
}

// modesOf reads the fields one by one, as at first they had no tags, and so had other names in JSON.
func modesOf(elicitation *mcp.ElicitationCapabilities) any {
	if elicitation == nil {
		return nil
	}
	modes := declared.Object{}
	if elicitation.Form != nil {
		modes["form"] = elicitation.Form
	}
	if elicitation.URL != nil {
		modes["url"] = elicitation.URL
	}
	return modes
}

func (c call) Notify(notification declared.Part) {
	switch params := notification.At("params"); notification.Text("method") {
	case reference.Log:
		_ = c.session().Log(c.ctx, literal.New[mcp.LoggingMessageParams](params))
	case reference.Progress:
		progress := literal.New[mcp.ProgressNotificationParams](params)
		progress.ProgressToken = c.Meta()["progressToken"]
		_ = c.session().NotifyProgress(c.ctx, progress)
	case reference.ResourceUpdated:
		_ = c.server.ResourceUpdated(c.ctx, literal.New[mcp.ResourceUpdatedNotificationParams](params))
	// The SDK announces a change to all its clients when an item is added again.
	case "notifications/tools/list_changed":
		c.server.DeclareTool(reference.Tools.At("nothing"))
	case "notifications/prompts/list_changed":
		c.server.DeclarePrompt(reference.Prompts.At("plain"))
	case "notifications/resources/list_changed":
		c.server.DeclareResource(reference.Resources.At("readme"))
	}
}
