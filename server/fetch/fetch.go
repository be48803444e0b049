// Package fetch downloads what users name by URL, within limits, and without letting a URL reach
// into the network that the gateway stands in.
package fetch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"vitrine/internal/fault"
)

// The defaults.
const (
	DefaultMaxBytes = 20 << 20
	DefaultTimeout  = 30 * time.Second
)

const maxRedirects = 5

// Options are a Client's limits. The zero value of each is its default.
type Options struct {
	AllowPrivate bool          // reach loopback, private and other special addresses too
	MaxBytes     int64         // of a body, after decompression
	Timeout      time.Duration // of one Get, from the name's lookup to the body's end
}

// Validators identify the version of a resource that the caller has. The zero value is none.
type Validators struct {
	ETag         string
	LastModified string
}

// Client is safe for concurrent use.
type Client struct {
	http     *http.Client
	maxBytes int64
}

// New returns a client. It uses no proxy, since it could not check where a proxy connects.
func New(options Options) *Client {
	if options.AllowPrivate {
		return newClient(options, func(netip.AddrPort) bool { return true })
	}
	return newClient(options, func(to netip.AddrPort) bool { return public(to.Addr()) })
}

func newClient(options Options, allowed func(netip.AddrPort) bool) *Client {
	timeout := cmp.Or(options.Timeout, DefaultTimeout)
	// Control sees the very address that is about to be connected to, whatever led there.
	dialer := &net.Dialer{Timeout: timeout, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !allowed(to) {
			return refuse("leads to a private or local address, which the operator has not allowed")
		}
		return nil
	}}
	return &Client{maxBytes: cmp.Or(options.MaxBytes, DefaultMaxBytes), http: &http.Client{
		Timeout: timeout,
		Transport: &http.Transport{
			DialContext:            dialer.DialContext,
			TLSHandshakeTimeout:    timeout,
			ForceAttemptHTTP2:      true,
			MaxIdleConns:           128,
			MaxIdleConnsPerHost:    32, // a feed's images mostly come from one host
			IdleConnTimeout:        30 * time.Second,
			MaxResponseHeaderBytes: 64 << 10,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			next.Header.Del("Referer") // a signed URL is a secret, and some hosts refuse any referrer
			if len(via) > maxRedirects {
				return refuse("redirects more than %d times", maxRedirects)
			}
			if !isWeb(next.URL) {
				return refuse("redirects to something other than an http or https URL")
			}
			return nil
		},
	}}
}

// Get returns the body at a URL and its validators, or notModified if have still identifies it.
//
// Its error is ctx's, or a fault with no field, to be read after the URL's name: Unavailable if
// trying later may help, and otherwise Invalid or TooLarge. It quotes nothing that the other side sent.
func (c *Client) Get(ctx context.Context, rawURL string, have Validators) (body []byte, current Validators, notModified bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil || !isWeb(request.URL) {
		return nil, Validators{}, false, refuse("is not an http or https URL")
	}
	request.Header.Set("User-Agent", "Vitrine")
	if have.ETag != "" {
		request.Header.Set("If-None-Match", have.ETag)
	}
	if have.LastModified != "" {
		request.Header.Set("If-Modified-Since", have.LastModified)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, Validators{}, false, c.explain(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified && have != (Validators{}) {
		return nil, have, true, nil
	}
	if body, err = c.read(response); err != nil {
		return nil, Validators{}, false, c.explain(ctx, err)
	}
	return body, Validators{validator(response, "ETag"), validator(response, "Last-Modified")}, false, nil
}

func (c *Client) read(response *http.Response) ([]byte, error) {
	if status := response.StatusCode; status != http.StatusOK {
		code := fault.Invalid
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
			code = fault.Unavailable
		}
		return nil, fault.New(code, "", "answered %d %s", status, http.StatusText(status))
	}
	if response.ContentLength <= c.maxBytes {
		body := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 0)+bytes.MinRead))
		if size, err := body.ReadFrom(io.LimitReader(response.Body, c.maxBytes+1)); size <= c.maxBytes {
			return body.Bytes(), err
		}
	}
	return nil, fault.New(fault.TooLarge, "", "is larger than %d bytes", c.maxBytes)
}

// explain names the cause of a failure in words of its own: net/http's quote the URL, which may
// hold a password, and whatever the other side sent that was not HTTP.
func (c *Client) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return refuse("names a host that does not exist")
		}
		return fault.New(fault.Unavailable, "", "names a host that could not be looked up")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return refuse("has a TLS certificate that is expired, untrusted or for another host")
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		return fault.New(fault.Unavailable, "", "took longer than %v", c.http.Timeout)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fault.New(fault.Unavailable, "", "could not be connected to")
	}
	return fault.New(fault.Unavailable, "", "broke off its answer, or did not answer in HTTP")
}

// validator leaves out a header that is too long to be worth storing.
func validator(response *http.Response, header string) string {
	if value := response.Header.Get(header); len(value) <= 256 {
		return value
	}
	return ""
}

func isWeb(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func refuse(format string, args ...any) error {
	return fault.New(fault.Invalid, "", format, args...)
}
