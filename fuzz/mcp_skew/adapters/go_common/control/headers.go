package control

import (
	"net/http"
	"slices"

	"mcp-skew.invalid/adapter/go_common/declared"
)

// HTTPClient is a caller's own, which adds these sets of headers to each request. It is nil if there are none.
func HTTPClient(headers ...declared.Part) *http.Client {
	if !slices.ContainsFunc(headers, func(one declared.Part) bool { return one.Has() }) {
		return nil
	}
	return &http.Client{Transport: withHeaders(headers)}
}

type withHeaders []declared.Part

func (sets withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for _, headers := range sets {
		for _, header := range headers.Parts() {
			request.Header.Set(header.Name(), header.Text())
		}
	}
	return http.DefaultTransport.RoundTrip(request)
}
