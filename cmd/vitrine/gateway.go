package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/bandit"
	"vitrine/runtime/onnx"
	"vitrine/server"
	"vitrine/server/access"
	"vitrine/server/campaign"
	"vitrine/server/catalog"
	"vitrine/server/decide"
	"vitrine/server/express"
	"vitrine/server/fetch"
	"vitrine/server/history"
	"vitrine/server/importer"
	"vitrine/server/journal"
	"vitrine/server/ledger"
	"vitrine/server/overload"
	"vitrine/server/registry"
	"vitrine/server/render"
	"vitrine/server/report"
	"vitrine/server/snapshot"
	"vitrine/server/state"
	"vitrine/server/token"
	"vitrine/server/tracking"
)

const shutdownTimeout = 25 * time.Second // within Kubernetes' usual grace of 30

// gateway is the whole running program: every part, wired together and listening.
type gateway struct {
	serveFlags
	simulated bool
	stocking  atomic.Bool // keeps the demo from being ready
	now       func() time.Time
	observe   func(model string, batch int, start, end time.Time) // is told of every run, if set

	url     string // set by start
	failed  chan error
	chores  []func(context.Context)
	closers []func(context.Context) error // undone last first
}

// start returns once requests are being served. It logs to ctx's logger, and outlives ctx.
func (g *gateway) start(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, g.close())
		}
	}()
	if g.now == nil {
		g.now = time.Now
	}
	if err := g.claimData(ctx); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", g.Listen)
	if err != nil {
		return err
	}
	g.onClose(func() error { listener.Close(); return nil }) // Shutdown closes it first, if it gets that far
	parts, err := g.wire(ctx)
	if err != nil {
		return err
	}
	handler, err := server.New(parts)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	g.runChores(ctx)
	g.serve(ctx, listener, handler)
	return g.announce()
}

func (g *gateway) wire(ctx context.Context) (p server.Parts, err error) {
	p = server.Parts{PublicURL: strings.TrimSuffix(g.PublicURL, "/"), TrustedProxies: g.TrustedProxies, Policy: bandit.Policy(g.Policy), Now: g.now}
	p.Starting, p.Overload = g.stocking.Load, new(overload.Gauge)
	p.Status = api.Status{
		Version: version(), Policy: g.Policy, Holdout: g.Holdout, Store: g.storeName(), Provider: string(g.Provider), Simulated: g.simulated,
	}
	backend, blobs, err := g.openStores(ctx)
	if err != nil {
		return p, err
	}
	g.onClose(backend.Close)
	if p.Store, err = state.Follow(ctx, backend); err != nil {
		return p, err
	}
	if err := p.Store.CheckFormat(ctx); err != nil {
		return p, err
	}
	if p.Keyring, err = token.OpenKeyring(ctx, p.Store, g.now); err != nil {
		return p, err
	}
	p.Blobs, p.Metrics = blobs, server.NewMetrics(p.Store.Down)
	if p.Registry, err = g.openModels(ctx, p); err != nil {
		return p, err
	}
	log, err := journal.Open(g.path("journal"), journal.Options{Retention: g.JournalRetention, Now: g.now, Log: *zerolog.Ctx(ctx)})
	if err != nil {
		return p, err
	}
	g.onClose(log.Close)

	p.Keys, p.Webhooks = access.NewKeys(p.Store, g.APIKey, g.now), access.NewWebhooks(p.Store, g.now)
	p.Catalog = catalog.New(catalog.Parts{
		Store: p.Store, Blobs: blobs, Registry: p.Registry, Keyring: p.Keyring, Now: g.now,
		Fetcher: fetch.New(fetch.Options{AllowPrivate: g.AllowPrivateURLs}),
	})
	p.Snapshots = snapshot.New(snapshot.Parts{
		Products: p.Catalog.Products, Registry: p.Registry, Keyring: p.Keyring, Policy: p.Policy, Memory: g.SnapshotMemory << 20, Now: g.now,
	})
	p.Fonts, p.Templates = campaign.NewFonts(p.Store, blobs), campaign.NewTemplates(p.Store)
	p.Campaigns, p.Slogans = campaign.NewCampaigns(p.Store, p.Registry, g.now), campaign.NewSlogans(p.Store, p.Fonts)
	p.Histories = history.New(p.Store, log)
	p.Reports = &report.Reports{Products: p.Catalog.Products, Campaigns: p.Campaigns.Table, Now: g.now}
	books := ledger.New(p.Store, ledger.Options{ClientCap: g.ClientCap, Counted: p.Snapshots.Counted})
	p.Decider = decide.New(decide.Parts{
		Snapshots: p.Snapshots, Catalog: p.Catalog, Campaigns: p.Campaigns, Slogans: p.Slogans, Templates: p.Templates, Fonts: p.Fonts,
		Renderer: render.New(128 << 20), Blobs: blobs, Histories: p.Histories, Registry: p.Registry, Ledger: books,
		Keyring: p.Keyring, Journal: log, Holdout: g.Holdout, Window: g.Window, Now: g.now,
	})
	p.Tracker, err = tracking.New(tracking.Parts{
		Keyring: p.Keyring, Ledger: books, Journal: log, Histories: p.Histories, Products: p.Catalog.Products,
		SpoolDir: g.path("spool"), Met: p.Metrics.Events, Now: g.now,
	})
	if err != nil {
		return p, err
	}
	g.closers = append(g.closers, p.Snapshots.Fold, p.Histories.Flush, p.Tracker.Close)
	if p.Importer, err = importer.New(ctx, importer.Parts{Catalog: p.Catalog, Tracker: p.Tracker, Dir: g.path("imports"), Now: g.now}); err != nil {
		return p, err
	}
	g.onClose(p.Importer.Close)
	g.chores = append(g.chores, p.Store.Run, p.Keyring.Run, p.Registry.Run, p.Catalog.Run, p.Snapshots.Run, p.Histories.Run, p.Tracker.Run, p.Overload.Run)
	// A VAM in --models over a small catalogue is then live for the first request.
	if err := p.Catalog.Rescore(ctx); err != nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("cannot rescore images; will keep trying")
	}
	return p, nil
}

func (g *gateway) openModels(ctx context.Context, p server.Parts) (*registry.Registry, error) {
	options := g.options()
	options.Observer = func(model string, batch int, start, end time.Time) {
		p.Metrics.ModelRun(model, batch, start, end)
		if g.observe != nil {
			g.observe(model, batch, start, end)
		}
	}
	rt, err := onnx.Open(options)
	if err != nil {
		return nil, err
	}
	models, err := registry.New(registry.Parts{Store: p.Store, Blobs: p.Blobs, Runtime: rt, Dir: g.Models, Now: g.now})
	if err != nil {
		return nil, err
	}
	g.onClose(func() error { models.Close(); return nil })
	return models, models.Start(ctx)
}

func (g *gateway) runChores(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, chore := range g.chores {
		running.Go(func() { chore(ctx) })
	}
	g.onClose(func() error { stop(); running.Wait(); return nil })
}

func (g *gateway) serve(ctx context.Context, listener net.Listener, handler http.Handler) {
	s := express.New(&http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       15 * time.Minute, // longer than load balancers keep a connection
		MaxHeaderBytes:    64 << 10,
	}, server.Brief)
	failed := make(chan error, 1)
	g.url, g.failed = localURL(listener.Addr().(*net.TCPAddr)), failed
	go func() { failed <- s.Serve(listener) }()
	g.closers = append(g.closers, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, shutdownTimeout-5*time.Second)
		defer cancel()
		return s.Shutdown(ctx)
	})
}

// localURL returns the URL at which this machine reaches a listener.
func localURL(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}
	}
	return "http://" + address.String()
}

func (g *gateway) onClose(closer func() error) {
	g.closers = append(g.closers, func(context.Context) error { return closer() })
}

// close answers the requests in hand, stores what is still only in memory, and frees everything.
func (g *gateway) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	var errs []error
	for _, closer := range slices.Backward(g.closers) {
		errs = append(errs, closer(ctx))
	}
	g.chores, g.closers = nil, nil
	return errors.Join(errs...)
}

// wait serves until ctx ends or the listener fails, and then closes.
func (g *gateway) wait(ctx context.Context) error {
	tuneRuntime()
	select {
	case err := <-g.failed:
		return errors.Join(err, g.close())
	case <-ctx.Done():
		zerolog.Ctx(ctx).Info().Msg("shutting down")
		return g.close()
	}
}
