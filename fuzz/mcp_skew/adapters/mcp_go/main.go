// The reference server and client on mcp-go.
package main

import (
	"mcp-skew.invalid/adapter/client"
	"mcp-skew.invalid/adapter/go_common/reference"
	"mcp-skew.invalid/adapter/server"
)

func main() {
	reference.Main(
		map[string]func(string) error{
			"stdio-server": server.ServeStdio,
			"http-server":  server.ServeHTTP,
			"sse-server":   server.ServeSSE,
		},
		map[string]func(){"client": client.Run, "auth-client": client.RunAuthorizing},
	)
}
