package reference

import (
	"errors"
	"fmt"
	"log"
	"os"
)

// LowLevel is the one mode that stdio has beside the default.
const LowLevel = "low-level"

// PageSize is that of the lists in the low-level mode.
const PageSize = 3

// ErrNoSuchMode says that the release lacks an HTTP mode.
var ErrNoSuchMode = errors.New("unsupported")

// Main runs the server or the client that the program's first argument names.
// The second is a server's mode, unless it is the default.
func Main(servers map[string]func(mode string) error, clients map[string]func()) {
	args := append(os.Args[1:], "", "")
	name, mode := args[0], args[1]
	if run := clients[name]; run != nil {
		run()
		return
	}
	if servers[name] == nil {
		log.Fatal("the first argument must be a script of family.toml")
	}
	load()
	if err := servers[name](mode); errors.Is(err, ErrNoSuchMode) {
		fmt.Println(err)
	} else if err != nil {
		log.Fatal(err)
	}
}
