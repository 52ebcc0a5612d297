package control

import (
	"context"
	"os"

	"mcp-skew.invalid/adapter/go_common/declared"
)

// Relay is the program that the SDK launches as its server on stdio.
func Relay(setup declared.Part) (program string, args []string) {
	return os.Getenv("MCP_SKEW_PYTHON"), []string{"-I", "-S", os.Getenv("MCP_SKEW_RELAY"), setup.Text("socket")}
}

// ForStream is a context for an SDK that ends an event stream with the context that opened it.
// It ends with ctx only until keep is called, so the timeout of a handshake does not end the connection.
func ForStream(ctx context.Context) (lasting context.Context, keep func() bool) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	return lasting, context.AfterFunc(ctx, cancel)
}

// Info is the clientInfo.
func Info(setup declared.Part) declared.Part {
	return optionOr(setup, "info", declared.Object{"name": "reference", "version": "1.0.0"})
}

// Capabilities say which callbacks the client has, and what it declares.
func Capabilities(setup declared.Part) declared.Part {
	return optionOr(setup, "capabilities", declared.Object{
		"sampling": declared.Object{}, "roots": declared.Object{"listChanged": true}, "elicitation": declared.Object{},
	})
}

// HasHandlers is false for a client that is to ignore notifications.
func HasHandlers(setup declared.Part) bool {
	return setup.Text("options", "handlers") != "none"
}

func optionOr(setup declared.Part, name string, usual declared.Object) declared.Part {
	if setup.Has("options", name) {
		return setup.At("options", name)
	}
	return declared.New(usual)
}

// AskingForLogs adds to params what makes a server on 2026-07-28 send every log, unless they name a level.
func AskingForLogs(params declared.Part) declared.Part {
	const key = "io.modelcontextprotocol/logLevel"
	if params.Has("_meta", key) {
		return params
	}
	return params.With("_meta", params.At("_meta").With(key, "debug").Value)
}
