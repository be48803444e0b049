// Package express is a lane beside an http.Server for connections that carry a stream of small
// requests, as an ad server's do.
//
// For each request, net/http starts a goroutine to notice a hang-up, moves five deadlines and makes
// a context, which together cost more than choosing an ad. The lane takes such a connection over and
// does without them, with the same parser and the same handler. At the first request that is in any
// way unusual, it gives the connection back with that request unread.
package express

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
)

const (
	// streak is how many requests in a row must fit before a connection changes lanes, so that one
	// with mixed traffic does not keep changing.
	streak = 8
	// maxBody is the size of net/http's buffer, which a request's body must fit in.
	maxBody = 4096
)

// Server is an http.Server with an express lane.
type Server struct {
	server  *http.Server
	handler http.Handler
	takes   func(*http.Request) bool

	returns chan net.Conn
	closing context.Context
	close   context.CancelFunc

	mu    sync.Mutex // orders joining the lane and closing it
	inUse sync.WaitGroup
}

type streakKey struct{}

// New takes over a server, which must have its read, write and idle timeouts. The requests that a
// function takes may be served in the lane. Their replies must be small and have a Content-Type,
// and their contexts do not end when the client hangs up.
func New(server *http.Server, takes func(*http.Request) bool) *Server {
	s := &Server{server: server, handler: server.Handler, takes: takes, returns: make(chan net.Conn)}
	s.closing, s.close = context.WithCancel(context.Background())
	server.Handler = http.HandlerFunc(s.dispatch)
	server.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, streakKey{}, new(int))
	}
	return s
}

// Serve is http.Server's, for a TCP listener.
func (s *Server) Serve(listener net.Listener) error {
	go s.server.Serve(returns{s, listener.Addr()}) //nolint:errcheck // it ends only at Shutdown
	return s.server.Serve(listener)
}

// Shutdown answers the requests in hand, until ctx ends, and closes every connection.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()
	empty := make(chan struct{})
	go func() { s.inUse.Wait(); close(empty) }()
	err := s.server.Shutdown(ctx)
	select {
	case <-empty:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return errors.Join(err, s.server.Close())
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) {
	fitted := r.Context().Value(streakKey{}).(*int)
	if *fitted++; !s.fits(r) {
		*fitted = 0
	}
	if *fitted < streak || !s.join() {
		s.handler.ServeHTTP(w, r)
		return
	}
	defer s.inUse.Done()
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler) // the connection has failed
	}
	s.newLane(conn, buffers).run(r)
}

func (s *Server) fits(r *http.Request) bool {
	return r.Proto == "HTTP/1.1" && !r.Close && (r.Method == http.MethodPost || r.Method == http.MethodGet) &&
		0 <= r.ContentLength && r.ContentLength <= maxBody && r.Header["Expect"] == nil && s.takes(r)
}

func (s *Server) join() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing.Err() != nil {
		return false
	}
	s.inUse.Add(1)
	return true
}

// returns is the listener through which the server gets connections back.
type returns struct {
	*Server
	address net.Addr
}

func (r returns) Accept() (net.Conn, error) {
	select {
	case conn := <-r.returns:
		return conn, nil
	case <-r.closing.Done():
		return nil, net.ErrClosed
	}
}

func (r returns) Close() error   { return nil }
func (r returns) Addr() net.Addr { return r.address }

// returned is a connection with what the lane had already read of it.
type returned struct {
	*net.TCPConn
	unread []byte
}

func (c *returned) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.TCPConn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
