package registry

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"vitrine/internal/fault"
	"vitrine/runtime/conna"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
)

const (
	// MaxLoaded is how many versions a replica keeps loaded. Past it, the models that have gone
	// unused for longest are freed, and loaded again when they are next wanted.
	MaxLoaded = 64

	loadsAtOnce = 2 // a load holds its files in memory several times over
	retryAfter  = 10 * time.Second
)

// ref names a version's content. A starter's has no advertiser, so all share one copy.
type ref struct {
	kind                model.Kind
	advertiser, version string
}

// source says where a version's files are.
type source struct {
	ref
	open func(context.Context) (fs.FS, error)
}

// loaded is a version that is in memory, or on its way there. It is freed when its last hold ends.
type loaded struct {
	ref
	ready chan struct{} // closed once model or err is set
	free  context.CancelFunc

	// The pool's mutex guards the rest.
	holds    int
	model    io.Closer
	err      error
	failedAt time.Time
	reported bool
}

// seat is a rollout as this replica serves it. It has a hold on each of its three versions.
type seat struct {
	*rollout
	live, next *loaded
	serving    *loaded // live, or while that is not warm, the last that was
	used       uint64
}

// pool is the versions that a replica has loaded.
type pool struct {
	runtime *onnx.Runtime
	source  func(k key, ro *rollout, version string) source
	turns   chan struct{} // a place for each load in progress
	alive   sync.WaitGroup

	mu     sync.Mutex
	models map[ref]*loaded // less those that failed
	seats  map[key]*seat
	pinned *loaded
	clock  uint64
	closed bool
}

var errClosed = fault.New(fault.Unavailable, "", "the gateway is shutting down")

func newPool(rt *onnx.Runtime, source func(key, *rollout, string) source) *pool {
	return &pool{
		runtime: rt, source: source, turns: make(chan struct{}, loadsAtOnce),
		models: map[ref]*loaded{}, seats: map[key]*seat{},
	}
}

// load returns a hold on a version once it is warm.
func (p *pool) load(ctx context.Context, from source) (*loaded, error) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, errClosed
	}
	joined := p.models[from.ref] != nil
	l := p.hold(from)
	p.mu.Unlock()
	err := p.await(ctx, l)
	if err != nil && joined && ctx.Err() == nil {
		return p.load(ctx, from) // that load was from another source, which may be what failed
	}
	return l, err
}

// pin keeps a version loaded until the pool is closed.
func (p *pool) pin(from source) error {
	l, err := p.load(context.Background(), from)
	if err == nil {
		p.pinned = l
	}
	return err
}

// await waits until held versions are warm. If one fails, it releases them all.
func (p *pool) await(ctx context.Context, held ...*loaded) (err error) {
	for _, l := range held {
		select {
		case <-l.ready:
			err = cmp.Or(err, l.err)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		p.release(held...)
	}
	return err
}

func (p *pool) release(held ...*loaded) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(held...)
}

// take returns holds on those of a seat's versions that choose picks, nil ones left out. A rollout
// that has no seat gets one.
func (p *pool) take(k key, ro *rollout, choose func(*seat) [2]*loaded) []*loaded {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.seats[k]
	if s == nil {
		if p.closed || ro.Live == "" && ro.Next == "" {
			return nil
		}
		s = &seat{rollout: ro}
		p.seats[k] = s
	}
	p.clock++
	s.used = p.clock
	p.settle(k, s, ro)
	held := make([]*loaded, 0, 2)
	for _, l := range choose(s) {
		if l != nil {
			held = append(held, l.again())
		}
	}
	return held
}

// assign has a seat, if there is one, follow its rollout. It does not count as a use.
func (p *pool) assign(k key, ro *rollout) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.seats[k]; s != nil {
		p.settle(k, s, ro)
	}
}

func (p *pool) keys() []key {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.seats))
}

// tend reports the versions that failed to load, and keeps the pool within its bound.
func (p *pool) tend(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for k, s := range p.seats {
		for _, l := range []*loaded{s.live, s.next} {
			if l != nil && l.err != nil && !l.reported {
				l.reported = true
				zerolog.Ctx(ctx).Error().Err(l.err).Str("advertiser", k.Advertiser).Str("version", l.version).
					Msgf("cannot load a version of %s; will keep trying", k.kind)
			}
		}
	}
	if len(p.models) <= MaxLoaded {
		return
	}
	byUse := func(a, b key) int { return cmp.Compare(p.seats[a].used, p.seats[b].used) }
	for _, k := range slices.SortedFunc(maps.Keys(p.seats), byUse) {
		if len(p.models) > MaxLoaded {
			p.unseat(k)
		}
	}
}

func (p *pool) close() {
	p.mu.Lock()
	for k := range p.seats {
		p.unseat(k)
	}
	p.drop(p.pinned)
	p.pinned, p.closed = nil, true
	p.mu.Unlock()
	p.alive.Wait()
}

// run is the life of a version. It belongs to no one request: others may be waiting for it too.
func (p *pool) run(ctx context.Context, l *loaded, from source) {
	m, err := p.open(ctx, from)
	p.mu.Lock()
	if err == nil {
		l.model = m
	} else {
		l.err, l.failedAt = err, time.Now()
		p.forget(l)
	}
	p.mu.Unlock()
	close(l.ready)
	if err == nil {
		<-ctx.Done()
		_ = m.Close() // Nobody is left to tell.
	}
}

func (p *pool) open(ctx context.Context, from source) (io.Closer, error) {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	files, err := from.open(ctx)
	switch {
	case err != nil:
		return nil, err
	case from.kind == model.VAM:
		return vam.Load(p.runtime, files)
	}
	return conna.Load(p.runtime, files)
}

// The methods below need the mutex.

// settle makes a seat hold what the latest copy of its rollout names. New holds come before the old
// ones end, so that a canary that goes live is not loaded again.
func (p *pool) settle(k key, s *seat, ro *rollout) {
	if ro.reading > s.reading {
		s.rollout = ro
	}
	p.serve(s)
	live, next := s.live, s.next
	s.live, s.next = p.renew(live, k, s.rollout, s.Live), p.renew(next, k, s.rollout, s.Next)
	p.drop(live, next)
	p.serve(s)
}

// serve gives the traffic to the live version if it is ready for it.
func (p *pool) serve(s *seat) {
	if s.live == nil || s.live.warm() {
		p.drop(s.serving)
		s.serving = s.live.again()
	}
}

// renew returns a hold on a version, which is on the old one if that failed a moment ago.
func (p *pool) renew(old *loaded, k key, ro *rollout, version string) *loaded {
	if version == "" {
		return nil
	}
	if old != nil && old.err == nil && old.version == version {
		return old.again()
	}
	from := p.source(k, ro, version)
	if old != nil && old.ref == from.ref && p.models[old.ref] == nil && time.Since(old.failedAt) < retryAfter {
		return old.again()
	}
	return p.hold(from)
}

func (p *pool) hold(from source) *loaded {
	l := p.models[from.ref]
	if l == nil {
		ctx, free := context.WithCancel(context.Background())
		l = &loaded{ref: from.ref, ready: make(chan struct{}), free: free}
		p.models[l.ref] = l
		p.alive.Go(func() { p.run(ctx, l, from) })
	}
	return l.again()
}

func (p *pool) drop(held ...*loaded) {
	for _, l := range held {
		if l == nil {
			continue
		}
		if l.holds--; l.holds == 0 {
			p.forget(l)
			l.free()
		}
	}
}

func (p *pool) forget(l *loaded) {
	if p.models[l.ref] == l {
		delete(p.models, l.ref)
	}
}

func (p *pool) unseat(k key) {
	s := p.seats[k]
	p.drop(s.live, s.next, s.serving)
	delete(p.seats, k)
}

func (l *loaded) again() *loaded {
	if l != nil {
		l.holds++
	}
	return l
}

func (l *loaded) warm() bool { return l != nil && l.model != nil }
