package express

import (
	"bufio"
	"cmp"
	"net/http"
	"strconv"
)

// reply is an http.ResponseWriter that is sent once it is whole, and then used again.
type reply struct {
	out    *bufio.Writer
	date   string
	header http.Header
	status int
	body   []byte
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *reply) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.body = append(r.body, p...)
	return len(p), nil
}

//nolint:errcheck // the writer keeps its first error for Flush
func (r *reply) send() error {
	r.WriteHeader(http.StatusOK)
	head := strconv.AppendInt(append(r.out.AvailableBuffer(), "HTTP/1.1 "...), int64(r.status), 10)
	head = append(append(head, ' '), http.StatusText(r.status)...)
	head = append(append(head, "\r\nDate: "...), r.date...)
	if r.status == http.StatusNoContent || r.status == http.StatusNotModified {
		r.body = nil
	} else {
		head = strconv.AppendInt(append(head, "\r\nContent-Length: "...), int64(len(r.body)), 10)
	}
	r.out.Write(append(head, "\r\n"...))
	delete(r.header, "Content-Length")
	r.header.Write(r.out)
	r.out.WriteString("\r\n")
	r.out.Write(r.body)

	clear(r.header)
	if r.status, r.body = 0, r.body[:0]; cap(r.body) > maxBody {
		r.body = nil
	}
	return r.out.Flush()
}
