package express

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
)

type testServer struct {
	*Server
	address string
	inLane  atomic.Int64
	entered chan struct{} // is told of each request for /hold, which then waits for release
	release chan struct{}
}

// serve starts a server whose replies say all that it saw of a request. The lane takes those with a prefix.
func serve(t testing.TB, prefix string, timeout time.Duration) *testServer {
	s := &testServer{entered: make(chan struct{}), release: make(chan struct{})}
	s.Server = New(&http.Server{
		Handler: http.HandlerFunc(s.echo), ErrorLog: log.New(io.Discard, "", 0),
		ReadTimeout: timeout, WriteTimeout: time.Minute, IdleTimeout: timeout,
	}, func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, prefix) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.address = listener.Addr().String()
	go s.Serve(listener) //nolint:errcheck // it ends at Shutdown
	t.Cleanup(func() { require.NoError(t, s.Shutdown(context.Background())) })
	return s
}

func (s *testServer) echo(w http.ResponseWriter, r *http.Request) {
	if _, ok := w.(*reply); ok {
		s.inLane.Add(1)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "text/plain")
	switch r.URL.Path {
	case "/lane/empty":
		w.WriteHeader(http.StatusNoContent)
	case "/lane/away":
		w.Header().Set("Location", "/a\r\nb")
		w.WriteHeader(http.StatusFound)
	case "/lane/panic":
		panic("on purpose")
	case "/lane/hold":
		s.entered <- struct{}{}
		<-s.release
	}
	fmt.Fprintf(w, "%s %s %s %v %q %t", r.Method, r.Host, r.URL, r.Header, body, r.RemoteAddr != "")
}

const usual = "POST /lane HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nhi"

type client struct {
	*net.TCPConn
	in *bufio.Reader
}

// enter returns a connection that has earned its place in the lane, if the server has one for it.
func (s *testServer) enter(t require.TestingT) client {
	conn, err := net.Dial("tcp", s.address)
	require.NoError(t, err)
	c := client{conn.(*net.TCPConn), bufio.NewReader(conn)}
	c.send(strings.Repeat(usual, streak))
	for range streak {
		require.Contains(t, c.receive(), `"hi"`)
	}
	return c
}

func (c client) send(text string) { _, _ = io.WriteString(c, text) } // the server may have hung up

// receive describes the next reply, or returns "" at the connection's end.
func (c client) receive() string {
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	dated := response.Header.Get("Date") != ""
	response.Header.Del("Date")
	response.Header.Del("Content-Length")
	return fmt.Sprint(response.Status, dated, response.Header, string(body))
}

// converse sends pieces of text from inside the lane, and returns every reply.
func (s *testServer) converse(t require.TestingT, pieces ...string) (replies []string) {
	c := s.enter(t)
	defer c.Close()
	go func() {
		for _, piece := range pieces {
			c.send(piece)
			time.Sleep(100 * time.Microsecond)
		}
		_ = c.CloseWrite()
	}()
	for reply := c.receive(); reply != ""; reply = c.receive() {
		replies = append(replies, reply)
	}
	return replies
}

var requests = []string{
	usual,
	strings.Repeat(usual, streak+1),
	"GET /lane/x?y=1 HTTP/1.1\r\nHost: a:80\r\nuser-agent: b\r\nX: 1\r\nX: 2\r\n\r\n",
	"GET /lane/empty HTTP/1.1\r\nHost: a\r\n\r\n",
	"GET /lane/away HTTP/1.1\r\nHost: a\r\n\r\n",
	"GET /lane HTTP/1.1\nHost: a\nX: folded\n line\n\n",
	"GET /other HTTP/1.1\r\nHost: a\r\n\r\n",
	"GET http://b/lane HTTP/1.1\r\nHost: a\r\n\r\n",
	"GET /lane HTTP/1.1\r\nHost: a\r\nCookie: " + strings.Repeat("c", 5000) + "\r\n\r\n",
	"GET /lane HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
	"POST /lane HTTP/1.1\r\nHost: a\r\nContent-Length: 4096\r\n\r\n" + strings.Repeat("b", 4096),
	"POST /lane HTTP/1.1\r\nHost: a\r\nContent-Length: 4097\r\n\r\n" + strings.Repeat("b", 4097),
	"POST /lane HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
	"POST /lane HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nhi",
	usual + "\r\n" + usual,
}

// These end the conversation.
var lastRequests = []string{
	"",
	"GET /lane HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n",
	"GET /lane/panic HTTP/1.1\r\nHost: a\r\n\r\n",
	"GET /lane HTTP/1.1\r\n\r\n",
	"GET /lane HTTP/1.1\r\nHost: a\"b\r\n\r\n",
	"GET /lane HTTP/1.1\r\nHost: a\r\nX: \x01\r\n\r\n",
	"POST /lane HTTP/1.1\r\nHost: a\r\nContent-Length : 2\r\n\r\n",
	"POST /lane HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
	"POST /lane HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nshort",
}

func TestTheLaneAnswersAsTheServerDoes(t *testing.T) {
	with, without := serve(t, "/lane", time.Minute), serve(t, "none", time.Minute)
	testkit.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(requests), 0, 6).Draw(t, "requests"), "") + rapid.SampledFrom(lastRequests).Draw(t, "last")
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		require.Equal(t, without.converse(t, text), with.converse(t, text[:cut], text[cut:]))
	})
	require.Zero(t, without.inLane.Load())
}

func FuzzTheLaneAnswersAsTheServerDoes(f *testing.F) {
	with, without := serve(f, "/lane", time.Minute), serve(f, "none", time.Minute)
	for _, text := range append(requests, lastRequests...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 1000 || strings.Contains(text, "hold") {
			t.Skip("a server that hangs up on unread bytes may lose its last replies")
		}
		require.Equal(t, without.converse(t, text+usual), with.converse(t, text+usual))
	})
}

func TestAConnectionChangesLanesBothWays(t *testing.T) {
	s := serve(t, "/lane", time.Minute)
	c := s.enter(t)
	defer c.Close()
	for round := range int64(3) {
		require.Equal(t, 1+3*round, s.inLane.Load())
		c.send("GET /other HTTP/1.1\r\nHost: a\r\n\r\n")
		require.Contains(t, c.receive(), "/other")
		for range streak + 2 {
			c.send(usual)
			require.Contains(t, c.receive(), `"hi"`)
		}
	}
}

func TestTheLaneHangsUpOnSilence(t *testing.T) {
	s := serve(t, "/lane", time.Second)
	idle, stalled := s.enter(t), s.enter(t)
	stalled.send(usual[:len(usual)-1])
	for _, c := range []client{idle, stalled} {
		require.NoError(t, c.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err := c.in.ReadByte()
		require.ErrorIs(t, err, io.EOF)
		c.Close()
	}
}

func TestShutdownAnswersWhatIsInTheLane(t *testing.T) {
	s := serve(t, "/lane", time.Minute)
	idle, held, slow := s.enter(t), s.enter(t), s.enter(t)
	// Sent in one piece, the second request has begun by the time that the first is answered.
	slow.send(usual + usual[:len(usual)-1])
	require.NotEmpty(t, slow.receive())
	held.send("GET /lane/hold HTTP/1.1\r\nHost: a\r\n\r\n")
	<-s.entered

	stopped := make(chan error, 1)
	go func() { stopped <- s.Shutdown(t.Context()) }()
	require.Empty(t, idle.receive())
	slow.send("i")
	require.Contains(t, slow.receive(), `"hi"`)
	require.Empty(t, stopped)
	close(s.release)
	require.Contains(t, held.receive(), "/lane/hold")
	require.NoError(t, <-stopped)
	require.Empty(t, held.receive())
}
