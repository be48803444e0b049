package fetch

import (
	"compress/gzip"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func requireFault(t *testing.T, c *Client, url string, code fault.Code, cause string) {
	t.Helper()
	body, _, _, err := c.Get(t.Context(), url, Validators{})
	require.ErrorContains(t, err, cause)
	require.Equal(t, code, fault.CodeOf(err))
	require.NotContains(t, err.Error(), "secret")
	require.Nil(t, body)
}

// The addresses here are only ever judged, never connected to.
func TestOnlyOrdinaryAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.2.3.4 100.63.255.255 100.128.0.0 172.32.0.0 223.255.255.255 ::ffff:1.2.3.4 64:ff9b::102:304 2a00::1 2001:200::1",
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 168.63.129.16 169.254.0.1 172.16.0.1 172.31.255.255 192.0.0.1
			192.0.2.1 192.168.0.1 198.19.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::127.0.0.1 ::ffff:10.0.0.1 ::ffff:100.64.0.1 64:ff9b::7f00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:7f00:1::1
			2001:db8::1%eth0 fc00::1 fd00::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			require.Equal(t, want, public(netip.MustParseAddr(address)), address)
		}
	}
}

func TestALocalServerIsNotReachedUnlessAllowed(t *testing.T) {
	var reached atomic.Int32
	inner := serve(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	outer := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, inner.URL, http.StatusFound) })
	const cause = "private or local address"

	strict := New(Options{})
	requireFault(t, strict, inner.URL, fault.Invalid, cause)
	requireFault(t, strict, strings.Replace(inner.URL, "127.0.0.1", "localhost", 1), fault.Invalid, cause)
	require.Nil(t, strict.http.Transport.(*http.Transport).Proxy, "a proxy would connect unchecked")

	// The outer server stands for one on the internet.
	onlyOuter := newClient(Options{}, func(to netip.AddrPort) bool { return to.String() == outer.Listener.Addr().String() })
	requireFault(t, onlyOuter, outer.URL, fault.Invalid, cause)
	require.Zero(t, reached.Load())

	_, _, _, err := New(Options{AllowPrivate: true}).Get(t.Context(), outer.URL, Validators{})
	require.NoError(t, err)
	require.EqualValues(t, 1, reached.Load())
}

func TestAnUnchangedBodyIsNotSentAgain(t *testing.T) {
	modified := time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"one"`)
		http.ServeContent(w, r, "", modified, strings.NewReader("image"))
	})
	current := Validators{`"one"`, modified.Format(http.TimeFormat)}
	for have, unchanged := range map[Validators]bool{
		{}: false, {ETag: `"old"`}: false, {ETag: current.ETag}: true, {LastModified: current.LastModified}: true,
	} {
		body, got, notModified, err := New(Options{AllowPrivate: true}).Get(t.Context(), server.URL, have)
		require.NoError(t, err)
		if unchanged {
			require.Equal(t, []any{"", have, true}, []any{string(body), got, notModified})
		} else {
			require.Equal(t, []any{"image", current, false}, []any{string(body), got, notModified})
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Query().Get("n"))
		switch r.URL.Path {
		case "/status":
			http.Error(w, "secret", n)
		case "/sized":
			_, _ = w.Write(make([]byte, n))
		case "/zipped":
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = z.Write(make([]byte, n))
			z.Close()
		case "/short":
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "secret")
		case "/garbled":
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "secret banner\r\n")
			conn.Close()
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/elsewhere":
			http.Redirect(w, r, "ftp://"+r.Host+"/secret", http.StatusFound)
		}
	})
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()

	c := New(Options{AllowPrivate: true, MaxBytes: 1000})
	body, _, _, err := c.Get(t.Context(), server.URL+"/sized?n=1000", Validators{})
	require.NoError(t, err)
	require.Len(t, body, 1000)

	requireFault(t, c, server.URL+"/sized?n=1001", fault.TooLarge, "larger than 1000 bytes")
	requireFault(t, c, server.URL+"/zipped?n=100000", fault.TooLarge, "larger than 1000 bytes")
	requireFault(t, c, server.URL+"/status?n=404", fault.Invalid, "answered 404 Not Found")
	requireFault(t, c, server.URL+"/status?n=304", fault.Invalid, "answered 304")
	requireFault(t, c, server.URL+"/status?n=503", fault.Unavailable, "answered 503")
	requireFault(t, c, server.URL+"/short?secret", fault.Unavailable, "broke off")
	requireFault(t, c, server.URL+"/garbled", fault.Unavailable, "did not answer in HTTP")
	requireFault(t, c, server.URL+"/loop", fault.Invalid, "redirects more than 5 times")
	requireFault(t, c, server.URL+"/elsewhere", fault.Invalid, "other than an http or https URL")
	requireFault(t, c, untrusted.URL, fault.Invalid, "TLS certificate")
	for _, url := range []string{"", "images/secret.jpg", "file://" + t.TempDir(), "http://", "http://a b"} {
		requireFault(t, c, url, fault.Invalid, "is not an http or https URL")
	}
}

func TestAStalledBodyIsGivenUp(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	requireFault(t, New(Options{AllowPrivate: true, Timeout: 50 * time.Millisecond}), server.URL, fault.Unavailable, "took longer than 50ms")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _, _, err := New(Options{AllowPrivate: true}).Get(ctx, server.URL, Validators{})
	require.ErrorIs(t, err, context.DeadlineExceeded)
}
