package control

import (
	"context"
	"errors"
	"net/http"
	"net/url"
)

// ErrNoCode is for an SDK that leaves it to its caller to read an error response.
var ErrNoCode = errors.New("the user came back with no code")

var browser = http.Client{
	// Unlike the default one, this uses no proxy.
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Visit plays a user who agrees at once. It returns the query of the harness's redirect, which is not followed.
func Visit(ctx context.Context, address string) (url.Values, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if request.URL.Hostname() != "127.0.0.1" {
		return nil, errors.New("the authorization URL is not the harness's")
	}
	response, err := browser.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	location, err := response.Location()
	if err != nil {
		return nil, err
	}
	return location.Query(), nil
}
