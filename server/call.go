package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/access"
	"vitrine/server/decide"
)

// call is one request in hand.
type call struct {
	*gin.Context
	server *server
	ctx    context.Context
	grant  *access.Grant // nil on an open route
	held   int64         // of the server's room for bodies
}

var errOverloaded = fault.New(fault.Unavailable, "", "the gateway has more requests than it can answer; try again shortly")

// handler wraps what every route needs around what one does: the key, the deadline, the reply to an
// error, and the metrics.
func (s *server) handler(pattern string, level access.Level, timeout time.Duration, handle func(*call) error) gin.HandlerFunc {
	observe := s.Metrics.route(pattern)
	return func(g *gin.Context) {
		start := time.Now()
		c := &call{Context: g, server: s, ctx: g.Request.Context()}
		defer func() {
			if c.held > 0 {
				s.bodies.Release(c.held)
			}
			if p := recover(); p == http.ErrAbortHandler { //nolint:errorlint // a panic's value is never wrapped
				panic(p)
			} else if p != nil {
				c.fail(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
			}
			observe(g.Writer.Status(), time.Since(start))
		}()
		if err := c.authorize(level); err != nil {
			c.fail(err)
			return
		}
		// Everything is counted, but only decisions and events are refused: their callers retry or do without.
		if s.Overload.Refuses(g.Request.ContentLength) && level == access.Publishable && g.Request.Method == http.MethodPost {
			c.fail(errOverloaded)
			return
		}
		if timeout != hot {
			var cancel context.CancelFunc
			c.ctx, cancel = context.WithTimeout(c.ctx, timeout)
			defer cancel()
		}
		if timeout == patient { // the connection's own deadlines are far shorter
			connection := http.NewResponseController(g.Writer)
			if err := errors.Join(connection.SetReadDeadline(start.Add(timeout)), connection.SetWriteDeadline(start.Add(timeout))); err != nil {
				c.fail(err)
				return
			}
		}
		if err := c.unescapeParams(); err != nil {
			c.fail(err)
		} else if err := handle(c); err != nil {
			c.fail(err)
		}
	}
}

// unescapeParams decodes the path's parameters, and checks those that are ids.
func (c *call) unescapeParams() error {
	for i, param := range c.Params {
		value, err := url.PathUnescape(param.Value)
		if err != nil {
			return fault.New(fault.Invalid, param.Key, "is not percent-encoded correctly")
		}
		if c.Params[i].Value = value; slices.Contains([]string{"id", "creative_id", "advertiser"}, param.Key) {
			if err := api.ID(value).Check(param.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

// caller describes who is asking for a decision.
func (c *call) caller() decide.Caller {
	caller := decide.Caller{Advertiser: c.grant.Advertiser, URLs: c.urls()}
	if c.grant.Level == access.Publishable {
		caller.Client = c.server.Keyring.Client(c.clientNetwork())
	}
	return caller
}

func (c *call) urls() decide.URLs {
	if c.server.PublicURL != "" {
		return decide.URLs(c.server.PublicURL)
	}
	return decide.URLs("http://" + c.Request.Host)
}

// flag reads a query parameter that is true or false.
func (c *call) flag(name string) (bool, error) {
	value, err := c.choice(name, "false", "true")
	return value == "true", err
}

// choice reads a query parameter that is one of some values, by default the first.
func (c *call) choice(name string, values ...string) (string, error) {
	value, given := c.GetQuery(name)
	if !given {
		return values[0], nil
	}
	values = slices.DeleteFunc(values, func(v string) bool { return v == "" })
	if !slices.Contains(values, value) {
		return "", fault.New(fault.Invalid, name, "must be one of: %s", strings.Join(values, ", "))
	}
	return value, nil
}

// number reads a query parameter that is a whole number in a range.
func (c *call) number(name string, otherwise, least, most int) (int, error) {
	text, given := c.GetQuery(name)
	if !given {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fault.New(fault.Invalid, name, "must be a whole number from %d to %d", least, most)
	}
	return n, nil
}

// id reads a query parameter that is an id, or is absent.
func (c *call) id(name string) (string, error) {
	if id := c.Query(name); id != "" {
		return id, api.ID(id).Check(name)
	}
	return "", nil
}

func (c *call) page() (after string, limit int, err error) {
	after, err1 := c.id("after")
	limit, err2 := c.number("limit", 100, 1, 1000)
	return after, limit, cmp.Or(err1, err2)
}
