// Package server is the gateway's HTTP interface. A handler decodes, calls one use case in a package
// below this one, and encodes. api/openapi.yaml describes every route.
package server

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"vitrine/api"
	"vitrine/bandit"
	"vitrine/internal/fault"
	"vitrine/server/access"
	"vitrine/server/blob"
	"vitrine/server/campaign"
	"vitrine/server/catalog"
	"vitrine/server/decide"
	"vitrine/server/history"
	"vitrine/server/importer"
	"vitrine/server/overload"
	"vitrine/server/registry"
	"vitrine/server/report"
	"vitrine/server/snapshot"
	"vitrine/server/state"
	"vitrine/server/token"
	"vitrine/server/tracking"
)

// Parts are the use cases that a server exposes, and its settings.
type Parts struct {
	Store     *state.Store
	Blobs     *blob.Store
	Keyring   *token.Keyring
	Keys      *access.Keys
	Webhooks  *access.Webhooks
	Catalog   *catalog.Catalog
	Importer  *importer.Importer
	Snapshots *snapshot.Snapshots
	Campaigns *campaign.Campaigns
	Slogans   *campaign.Slogans
	Templates *campaign.Templates
	Fonts     *campaign.Fonts
	Registry  *registry.Registry
	Decider   *decide.Decider
	Tracker   *tracking.Tracker
	Histories *history.Histories
	Reports   *report.Reports
	Metrics   *Metrics
	Overload  *overload.Gauge

	Policy         bandit.Policy
	Status         api.Status  // all of it that is the same for every caller
	PublicURL      string      // "" to use each request's host
	TrustedProxies []string    // whose X-Forwarded-For is believed
	Starting       func() bool // whether the gateway listens but is not ready yet
	Now            func() time.Time
}

type server struct {
	Parts
	engine *gin.Engine
	bodies *semaphore.Weighted // the memory of large bodies in hand

	proxyWarning sync.Once
}

// New returns the handler of every route. It logs to each request's context.
func New(parts Parts) (*gin.Engine, error) {
	gin.SetMode(gin.ReleaseMode)
	s := &server{Parts: parts, engine: gin.New(), bodies: semaphore.NewWeighted(bodiesInHand)}
	if err := s.engine.SetTrustedProxies(parts.TrustedProxies); err != nil {
		return nil, fmt.Errorf("trusted proxies: %w", err)
	}
	// Ids may hold "/" and "+". Gin would unescape them as a query, so call.param does it instead.
	s.engine.UseEscapedPath, s.engine.UnescapePathValues = true, false
	s.engine.RedirectTrailingSlash, s.engine.HandleMethodNotAllowed = false, true
	s.engine.NoRoute(s.handler("other", open, 0, func(*call) error {
		return fault.New(fault.NotFound, "", "there is no such route; /openapi.yaml lists them")
	}))
	s.engine.NoMethod(s.handler("other", open, 0, func(c *call) error {
		return fault.New(methodNotAllowed, "", "this route takes %s", c.Writer.Header().Get("Allow"))
	}))

	s.decisionRoutes()
	s.eventRoutes()
	s.productRoutes()
	s.importRoutes()
	s.campaignRoutes()
	s.reportRoutes()
	s.modelRoutes()
	s.accessRoutes()
	s.publicRoutes()
	s.operationRoutes()
	s.backupRoutes()
	s.consoleRoutes()
	return s.engine, nil
}

// Brief reports whether a request is for one of the routes that ad servers call most, which answer
// at once with a small reply.
func Brief(r *http.Request) bool {
	path := r.URL.Path
	return path == "/v1/select" || path == "/v1/events" || strings.HasPrefix(path, "/t/impression/") || strings.HasPrefix(path, "/t/click/")
}

// open is the level of a route that needs no key.
const open access.Level = 0

// How long a request may take. A hot route has no deadline of its own, which would cost it more
// than its work does; what it waits for has one.
const (
	hot     time.Duration = 0
	quick                 = 5 * time.Second
	usual                 = 30 * time.Second
	patient               = time.Hour
)

// route adds a route, given as "METHOD /path".
func (s *server) route(pattern string, level access.Level, timeout time.Duration, handle func(*call) error) {
	method, path, _ := strings.Cut(pattern, " ")
	s.engine.Handle(method, path, s.handler(pattern, level, timeout, handle))
	switch {
	case method == http.MethodGet && level <= access.Publishable:
		s.engine.HEAD(path, s.handler(pattern, level, timeout, handle))
	case level == access.Publishable:
		s.engine.OPTIONS(path, preflight)
	}
}
