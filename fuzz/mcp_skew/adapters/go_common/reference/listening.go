package reference

import (
	"fmt"
	"net"
	"net/http"
)

// Endpoint is the path of a server on Streamable HTTP, and Stream that of one on HTTP+SSE.
const Endpoint, Stream = "/mcp", "/sse"

// Serve listens on a free port of the loopback address, and prints the URL of a path there.
func Serve(path string, addRoutes func(routes *http.ServeMux, origin string)) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	routes, origin := http.NewServeMux(), "http://"+listener.Addr().String()
	addRoutes(routes, origin)
	fmt.Println(origin + path)
	return http.Serve(listener, routes)
}

// ServeAt serves one handler, at one path.
func ServeAt(path string, handler http.Handler) error {
	return Serve(path, func(routes *http.ServeMux, _ string) { routes.Handle(path, handler) })
}
