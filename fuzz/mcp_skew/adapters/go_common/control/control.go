// Package control is the reference client's side of its control channel, whichever SDK makes the calls.
// docs/reference/reference-client.md describes the channel.
package control

import (
	"bufio"
	"context"
	"errors"
	"log"
	"os"
	"regexp"
	"sync"
	"time"

	"mcp-skew.invalid/adapter/go_common/declared"
)

// A caller's program goes on after a failed connection, so what the SDK is still sending gets out.
const afterFailure = 100 * time.Millisecond

const mostWaitingOrders = 64

// The features that take nothing of an SDK but that it heeds a context.
var ownFeatures = []string{"call", "cancel", "answers", "timeout_ms", "handshake_timeout"}

// ErrUnsupported says that the release has no such call, or cannot take one of its arguments.
var ErrUnsupported = errors.New("unsupported")

// A Client is the reference client on one SDK.
type Client interface {
	Features() []string
	// Connect follows the first order. It returns the SDK's result of the handshake.
	Connect(ctx context.Context, setup declared.Part) (any, error)
	// Call makes the one call that an order asks for. It returns the SDK's result.
	Call(ctx context.Context, method string, params declared.Part) (any, error)
	// Details are the code and the data that a caller can find in an error, or nil.
	Details(err error) (code, data any)
	Close() error
}

// Follow speaks first, and then follows orders until it is told to close or its input ends.
func Follow(client Client) {
	features := append(client.Features(), ownFeatures...)
	emit("ready", declared.Object{"progress": true, "http": true, "features": features})
	// With no goroutine reading, the runtime would end a client whose call hangs, which a real program outlives.
	orders := make(chan declared.Part, mostWaitingOrders)
	go readOrders(orders)
	setup, ok := <-orders
	if !ok {
		return
	}
	if !connect(client, setup) {
		time.Sleep(afterFailure)
		return
	}
	var running sync.WaitGroup
	cancels := map[string]context.CancelFunc{}
	for order := range orders {
		if order.Text("op") == "close" {
			break
		}
		if order.Text("op") == "cancel" {
			cancels[order.Text("call")]()
			continue
		}
		setAnswers(order.At("answers"))
		ctx, cancel := withTimeout(order, setup)
		if order.Has("call") {
			cancels[order.Text("call")] = cancel
			running.Go(func() { perform(ctx, client, order) })
		} else {
			perform(ctx, client, order)
			cancel()
		}
	}
	// In Go a caller ends its own calls, by their contexts, and Close may wait for them.
	for _, cancel := range cancels {
		cancel()
	}
	disconnect(client)
	running.Wait()
	emit("closed", declared.Object{})
}

var (
	validEscapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\[^u]`)
	surrogate    = regexp.MustCompile(`(?i)\\ud[89a-f]`)
)

func readOrders(orders chan<- declared.Part) {
	defer close(orders)
	lines := bufio.NewReader(os.Stdin)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		value, err := declared.Parse(line)
		if err != nil {
			log.Fatal(err)
		}
		order := declared.New(value)
		// A Go string has no form for half of a surrogate pair.
		if surrogate.Match(validEscapes.ReplaceAll(line, nil)) {
			order.Omit()
		}
		orders <- order
	}
}

// withTimeout takes the timeout of the first of these orders that has one.
func withTimeout(orders ...declared.Part) (context.Context, context.CancelFunc) {
	for _, order := range orders {
		if ms, ok := order.At("timeout_ms").Value.(int64); ok {
			return context.WithTimeout(context.Background(), time.Duration(ms)*time.Millisecond)
		}
	}
	return context.WithCancel(context.Background())
}

func connect(client Client, setup declared.Part) bool {
	ctx, cancel := withTimeout(setup)
	defer cancel()
	result, err := client.Connect(ctx, setup)
	if err != nil {
		emit("error", failure(client, err))
		return false
	}
	told := declared.New(declared.Plain(result))
	server := told.Only("capabilities", "serverInfo", "instructions")
	emit("connected", declared.Object{"version": told.At("protocolVersion").Value, "server": server.Value})
	return true
}

func disconnect(client Client) {
	if err := client.Close(); err != nil {
		Report("stream-error", err.Error())
	}
}

func perform(ctx context.Context, client Client, order declared.Part) {
	params := order.At("params")
	if order.At("progress").Value == true {
		params = params.With("_meta", params.At("_meta").With("progressToken", newToken(order)).Value)
	}
	value, err := client.Call(ctx, order.Text("op"), params)
	reportOutcome(client, order, value, err)
}

func reportOutcome(client Client, order declared.Part, value any, err error) {
	switch {
	case errors.Is(err, ErrUnsupported):
		emitFor(order, "unsupported", declared.Object{})
	case err != nil:
		emitFor(order, "error", failure(client, err))
	default:
		emitFor(order, "result", declared.Object{"value": value})
	}
}

func failure(client Client, err error) declared.Object {
	code, data := client.Details(err)
	members := declared.Object{"error": err.Error(), "code": code}
	if data != nil {
		members["data"] = data
	}
	return members
}
