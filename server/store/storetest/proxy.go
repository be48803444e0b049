package storetest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy stands in front of a test's server, Redis or HTTP, and can cut connections mid-reply.
type Proxy struct {
	Addr string
	Cuts atomic.Int64 // replies that were cut

	cut chan struct{} // is received by the connection that is to be cut
}

// StartProxy listens on loopback until the test ends.
func StartProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{Addr: listener.Addr().String(), cut: make(chan struct{}, 1)}
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, server)
		}
	})
	t.Cleanup(func() { listener.Close(); accepting.Wait() })
	return p
}

// CutNext makes the next reply stop halfway, so its request is done and its sender cannot know.
func (p *Proxy) CutNext() {
	select {
	case p.cut <- struct{}{}:
	default:
	}
}

func (p *Proxy) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	for reply := make([]byte, 32<<10); err == nil; {
		var n int
		if n, err = server.Read(reply); err != nil {
			return
		}
		select {
		case <-p.cut:
			p.Cuts.Add(1)
			_, _ = client.Write(reply[:n/2])
			return
		default:
			_, err = client.Write(reply[:n])
		}
	}
}
