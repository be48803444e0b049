// Package registry keeps advertisers' models and decides which version serves. A version's files
// are a blob and a model's rollout is a record, so every replica serves alike and a restart changes
// nothing. Each replica loads what it is asked for, and warms a version before giving it traffic.
package registry

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"vitrine/api"
	"vitrine/internal/every"
	"vitrine/models"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
	"vitrine/server/blob"
	"vitrine/server/state"
	"vitrine/server/store"
)

// The names of the starters, which every advertiser has.
const (
	StarterConna = "conna-demo"
	StarterVAM   = "vam-starter"
)

// VAMKind is the kind of the record, one an advertiser, that changes when VAMVersion does.
const VAMKind store.Kind = "vam"

const (
	warmInterval = 250 * time.Millisecond
	scanInterval = 500 * time.Millisecond
)

// Parts are what a registry works with.
type Parts struct {
	Store   *state.Store
	Blobs   *blob.Store
	Runtime *onnx.Runtime
	Dir     string // its subfolders are the default advertiser's models; may be ""
	Now     func() time.Time
}

// Registry is every advertiser's models.
type Registry struct {
	parts    Parts
	kinds    map[model.Kind]*kind
	pool     *pool
	folders  map[string]*folder // of Dir, by name
	readings atomic.Uint64

	passes   state.Table[pass]
	rescored sync.Map // advertiser → the last task that is known to be done
}

// kind is what is kept for the Connas, or for the VAMs.
type kind struct {
	rollouts state.Table[rollout]
	cache    *state.Cache[*rollout]
	starter  version
	files    fs.FS // the starter's
}

// key names a rollout. Each Conna has its own. An advertiser's VAMs share one, whose ID is "",
// because only one of them can be live.
type key struct {
	kind model.Kind
	state.Name
}

func keyOf(kind model.Kind, advertiser, name string) key {
	if kind == model.VAM {
		name = ""
	}
	return key{kind, state.Name{Advertiser: advertiser, ID: name}}
}

// New returns the registry in a store, with the starter VAM loaded.
func New(parts Parts) (*Registry, error) {
	r := &Registry{
		parts:   parts,
		kinds:   map[model.Kind]*kind{},
		folders: map[string]*folder{},
		passes:  state.Table[pass]{Store: parts.Store, Kind: "rescoring", Quiet: true},
	}
	r.pool = newPool(parts.Runtime, r.source)
	if err := r.addKind(model.Conna, "model", StarterConna, models.Conna()); err != nil {
		return nil, err
	}
	if err := r.addKind(model.VAM, VAMKind, StarterVAM, models.VAM()); err != nil {
		return nil, err
	}
	if err := r.pool.pin(r.source(key{kind: model.VAM}, nil, starter)); err != nil {
		r.Close()
		return nil, fmt.Errorf("load the starter VAM: %w", err)
	}
	return r, nil
}

func (r *Registry) addKind(of model.Kind, records store.Kind, name string, files fs.FS) error {
	manifest, err := model.ReadManifest(files)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	k := &kind{
		rollouts: state.Table[rollout]{Store: r.parts.Store, Kind: records},
		starter:  version{Model: name, ID: manifest.Version(), AddedAt: r.parts.Now(), notes: readNotes(files)},
		files:    files,
	}
	k.cache = state.NewCache(r.parts.Store, state.CacheOptions[*rollout]{
		Size: 100_000,
		Load: func(ctx context.Context, name state.Name, _ *rollout) (*rollout, error) {
			ro, err := r.read(ctx, key{of, name})
			ro.reading = r.readings.Add(1)
			return ro, err
		},
	})
	k.cache.Follow(records, state.NameOf)
	r.kinds[of] = k
	return nil
}

// read returns a rollout as it is stored, or as it starts out.
func (r *Registry) read(ctx context.Context, k key) (*rollout, error) {
	ro, err := r.kinds[k.kind].rollouts.Find(ctx, k.Advertiser, k.ID)
	return orInitial(k, ro), err
}

// Start takes in the models in Dir, so that they serve from the first request. A broken one is
// logged, and leaves any older version serving.
func (r *Registry) Start(ctx context.Context) error {
	if _, err := r.follow(ctx, keyOf(model.VAM, api.DefaultAdvertiser, "")); err != nil {
		return err
	}
	return r.scan(ctx, true)
}

// Run warms new versions and watches Dir until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	var chores sync.WaitGroup
	chores.Go(func() { every.Run(ctx, warmInterval, "warm models", r.warm) })
	chores.Go(func() {
		every.Run(ctx, scanInterval, "watch the models folder", func(ctx context.Context) error { return r.scan(ctx, false) })
	})
	chores.Wait()
}

// warm has the pool follow every rollout that has changed, without waiting for a request.
func (r *Registry) warm(ctx context.Context) error {
	defer r.pool.tend(ctx)
	for _, k := range r.pool.keys() {
		ro, err := r.kinds[k.kind].cache.Get(ctx, k.Name)
		if err != nil {
			return err
		}
		r.pool.assign(k, ro)
	}
	return nil
}

// Close frees every model, and so waits until those that were handed out have been released.
func (r *Registry) Close() { r.pool.close() }
