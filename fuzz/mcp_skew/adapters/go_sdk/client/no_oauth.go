//go:build !oauth

package client

import (
	"fmt"
	"os"

	"mcp-skew.invalid/adapter/go_common/reference"
)

// RunAuthorizing says that the release has no OAuth client.
func RunAuthorizing() {
	fmt.Fprintln(os.Stderr, reference.ErrNoSuchMode)
}
