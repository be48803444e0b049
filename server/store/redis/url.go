package redis

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"vitrine/internal/fault"
)

const urlForms = "redis://[USER:PASSWORD@]HOST:PORT[/DB], redis+cluster://HOST:PORT?addr=HOST:PORT or " +
	"redis+sentinel://HOST:PORT?master_name=NAME&addr=HOST:PORT, with rediss for TLS"

// target is what a URL asks for.
type target struct {
	client   goredis.UniversalClient
	host     string // all of the URL that may be shown
	trial    bool   // durability=none
	replicas *int
}

// parseURL returns errors that quote nothing of a URL with a password: any part of it may be the
// rest of a password that was not percent-encoded.
func parseURL(raw string) (target, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return target{}, fault.New(fault.Invalid, "store", "the URL cannot be read. Percent-encode any password, and write %s", urlForms)
	}
	t, err := newTarget(u)
	if err != nil && fault.CodeOf(err) != fault.Invalid {
		if u.Query().Has("password") {
			err = errors.New("an option is unknown or malformed, or the password is not percent-encoded")
		}
		err = fault.New(fault.Invalid, "store", "%v. Write %s", err, urlForms)
	}
	return t, err
}

func newTarget(u *url.URL) (target, error) {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return target{}, err
	}
	take := func(option string) string { defer query.Del(option); return query.Get(option) }
	t := target{host: u.Host}
	switch take("durability") {
	case "none":
		t.trial = true
	case "":
	default:
		return target{}, fault.New(fault.Invalid, "store", "durability can only be set to none")
	}
	if text := take("replicas"); text != "" {
		n, err := strconv.Atoi(text)
		if t.replicas = &n; err != nil || n < 0 {
			return target{}, fault.New(fault.Invalid, "store", "replicas is not a whole number")
		}
	}
	files := certificates{take("tls_ca"), take("tls_cert"), take("tls_key")}
	query.Set("dialer_retries", cmp.Or(query.Get("dialer_retries"), "1"))
	query.Set("protocol", "2")

	plain := *u
	scheme, topology, _ := strings.Cut(u.Scheme, "+")
	plain.Scheme, plain.RawQuery = scheme, query.Encode()
	t.client, err = newClient(topology, plain.String(), files)
	return t, err
}

func newClient(topology, url string, files certificates) (goredis.UniversalClient, error) {
	switch topology {
	case "":
		o, err := goredis.ParseURL(url)
		if err != nil {
			return nil, err
		}
		if err := files.load(o.TLSConfig); err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled, o.DisableIdentity = true, true
		return goredis.NewClient(o), nil
	case "cluster":
		o, err := goredis.ParseClusterURL(url)
		if err != nil {
			return nil, err
		}
		if err := files.load(o.TLSConfig); err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled, o.DisableIdentity = true, true
		o.ReadOnly, o.RouteByLatency, o.RouteRandomly = false, false, false // a replica may lag
		return goredis.NewClusterClient(o), nil
	case "sentinel":
		o, err := goredis.ParseFailoverURL(url)
		if err != nil {
			return nil, err
		}
		if o.MasterName == "" {
			return nil, fault.New(fault.Invalid, "store", "a Sentinel URL needs master_name")
		}
		if err := files.load(o.TLSConfig); err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled, o.DisableIdentity = true, true
		o.ReplicaOnly, o.RouteByLatency, o.RouteRandomly = false, false, false
		return goredis.NewFailoverClient(o), nil
	}
	return nil, fmt.Errorf("there is no kind of server %q", topology)
}

// certificates names PEM files: a private authority, and the client's own pair.
type certificates struct{ authority, cert, key string }

func (c certificates) load(config *tls.Config) error {
	if config == nil && c != (certificates{}) {
		return fault.New(fault.Invalid, "store", "tls_ca, tls_cert and tls_key need a URL that begins rediss")
	}
	if c.authority != "" {
		pem, err := os.ReadFile(c.authority)
		if err != nil {
			return fault.New(fault.Invalid, "store", "tls_ca: %v", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return fault.New(fault.Invalid, "store", "tls_ca: %s holds no PEM certificate", c.authority)
		}
	}
	if c.cert != "" || c.key != "" {
		pair, err := tls.LoadX509KeyPair(c.cert, c.key)
		if err != nil {
			return fault.New(fault.Invalid, "store", "tls_cert and tls_key: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}
