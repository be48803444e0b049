package express

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"
)

// lane serves one connection.
type lane struct {
	*Server
	conn    *returned
	in      *bufio.Reader
	text    text          // a request's head while it is parsed, and then its body
	head    *bufio.Reader // over text
	reply   reply
	renewed time.Time // the deadlines and the reply's date
}

type text struct{ bytes.Reader }

func (*text) Close() error { return nil }

func (s *Server) newLane(conn net.Conn, buffers *bufio.ReadWriter) *lane {
	l := &lane{Server: s, in: buffers.Reader, head: bufio.NewReaderSize(nil, 1024), reply: reply{out: buffers.Writer, header: http.Header{}}}
	if l.conn, _ = conn.(*returned); l.conn == nil {
		l.conn = &returned{TCPConn: conn.(*net.TCPConn)}
	}
	return l
}

// run serves a request whose body is unread, and those that follow it.
func (l *lane) run(first *http.Request) {
	givenBack := false
	defer func() {
		if !givenBack {
			l.conn.Close()
		}
	}()
	stop := context.AfterFunc(l.closing, func() { l.conn.SetReadDeadline(time.Now()) }) //nolint:errcheck // the read then fails anyway
	defer stop()

	ctx := context.WithoutCancel(first.Context())
	for r := first; r != nil; r = l.next() {
		r = r.WithContext(ctx)
		r.RemoteAddr = first.RemoteAddr
		if l.serve(r) != nil || l.closing.Err() != nil || l.await(r) != nil {
			return
		}
	}
	givenBack = stop() && l.giveBack()
}

// await waits for the request after one. As the server does, it passes over the line end or two that
// some clients add to a POST.
func (l *lane) await(last *http.Request) error {
	for skipped := 0; ; skipped++ {
		next, err := l.in.Peek(1)
		if err != nil || last.Method != http.MethodPost || skipped == 4 || next[0] != '\r' && next[0] != '\n' {
			return err
		}
		l.in.Discard(1) //nolint:errcheck // it is in the buffer
	}
}

// next reads the head of a request that fits. Otherwise it returns nil, and has read nothing.
func (l *lane) next() *http.Request {
	buffered, _ := l.in.Peek(l.in.Buffered())
	l.text.Reset(buffered)
	l.head.Reset(&l.text)
	r, err := http.ReadRequest(l.head)
	if err != nil || !l.fits(r) {
		return nil
	}
	// The server checks these after parsing, and is left to refuse them.
	if r.URL.Host != "" || r.Host == "" || !httpguts.ValidHostHeader(r.Host) {
		return nil
	}
	for name := range r.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil
		}
	}
	l.in.Discard(len(buffered) - l.text.Len() - l.head.Buffered()) //nolint:errcheck // it is in the buffer
	return r
}

func (l *lane) serve(r *http.Request) error {
	body, err := l.body(int(r.ContentLength))
	if err != nil {
		return err
	}
	l.text.Reset(body)
	r.Body = &l.text
	l.handler.ServeHTTP(&l.reply, r)
	if _, err := l.in.Discard(len(body)); err != nil {
		return err
	}
	if now := time.Now(); now.Sub(l.renewed) >= time.Second {
		l.renewed, l.reply.date = now, now.UTC().Format(http.TimeFormat)
		if err := errors.Join(l.conn.SetReadDeadline(now.Add(l.server.IdleTimeout)), l.conn.SetWriteDeadline(now.Add(l.server.WriteTimeout))); err != nil {
			return err
		}
	}
	return l.reply.send()
}

// body returns the next bytes, which stay in the buffer. A shutdown does not end the wait for them.
func (l *lane) body(size int) (body []byte, err error) {
	if l.in.Buffered() >= size {
		return l.in.Peek(size)
	}
	l.renewed = time.Time{}
	for deadline := time.Now().Add(l.server.ReadTimeout); time.Now().Before(deadline); {
		if err = l.conn.SetReadDeadline(deadline); err == nil {
			body, err = l.in.Peek(size)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return body, err
		}
	}
	return nil, os.ErrDeadlineExceeded
}

func (l *lane) giveBack() bool {
	buffered, _ := l.in.Peek(l.in.Buffered())
	l.conn.unread = slices.Concat(buffered, l.conn.unread)
	select {
	case l.returns <- l.conn:
		return true
	case <-l.closing.Done():
		return false
	}
}
