package control

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"mcp-skew.invalid/adapter/go_common/declared"
)

var errNotConnected = errors.New("there is no connection")

// FollowAuthorizing is Follow for the mode auth, in which one process makes any number of connections.
// The client is closed only after it has connected.
func FollowAuthorizing(client Client, hasSSE bool) {
	emit("ready", declared.Object{"progress": false, "http": true, "sse": hasSSE, "features": client.Features()})
	orders := make(chan declared.Part, mostWaitingOrders)
	go readOrders(orders)
	isConnected := false
	for order := range orders {
		op := order.Text("op")
		if isConnected && (op == "connect" || op == "close") {
			disconnect(client)
			isConnected = false
		}
		switch {
		case op == "connect":
			isConnected = connect(client, order)
		case op == "close":
			emit("closed", declared.Object{})
		case isConnected:
			performAtOnce(client, order)
		default:
			emit("error", failure(client, errNotConnected))
		}
	}
}

// performAtOnce makes a call as many times as the order says, and reports one outcome.
func performAtOnce(client Client, order declared.Part) {
	times, _ := order.At("times").Value.(int64)
	values, errs := make([]any, max(times, 1)), make([]error, max(times, 1))
	var running sync.WaitGroup
	for i := range values {
		running.Go(func() { values[i], errs[i] = client.Call(context.Background(), order.Text("op"), order.At("params")) })
	}
	running.Wait()
	reportOutcome(client, order, values[0], cmp.Or(errs...))
}
