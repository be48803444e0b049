package registry

import (
	"cmp"
	"context"
	"io/fs"
	"time"

	"vitrine/internal/fault"
	"vitrine/runtime/conna"
	"vitrine/runtime/model"
	"vitrine/runtime/vam"
)

const fetchTimeout = 5 * time.Minute

// Conna returns the version of a model that a draw in [0, 1) falls to; a user who always has the
// same draw stays in or out of a canary. It is a fault.NotFound if no version has that traffic.
// Call release once, when the model and its shelves are no longer in use.
func (r *Registry) Conna(ctx context.Context, advertiser, name string, draw float64) (m *conna.Model, release func(), err error) {
	k := keyOf(model.Conna, advertiser, name)
	held, err := r.take(ctx, k, func(s *seat) [2]*loaded {
		if draw*100 < float64(s.Percent) && (s.next.warm() || s.live == nil) {
			return [2]*loaded{s.next}
		}
		return [2]*loaded{cmp.Or(s.serving, s.live)}
	})
	if err != nil {
		return nil, nil, err
	}
	if len(held) == 0 {
		return nil, nil, fault.New(fault.NotFound, "", "there is no live version of a Conna named %q", name)
	}
	return held[0].model.(*conna.Model), func() { r.pool.release(held...) }, nil
}

// VAMs returns an advertiser's live VAM, and after it the incoming one if there is one. It does not
// wait for a version to warm while another can serve. Call release once, when they are no longer in use.
func (r *Registry) VAMs(ctx context.Context, advertiser string) (vams []*vam.Model, release func(), err error) {
	return r.vams(ctx, advertiser, func(s *seat) [2]*loaded {
		if s.next.warm() {
			return [2]*loaded{cmp.Or(s.serving, s.live), s.next}
		}
		return [2]*loaded{cmp.Or(s.serving, s.live)}
	})
}

// CurrentVAMs is VAMs as the store has them now, however long they take to load. An image that was
// stored before the call needs no views but theirs: any later VAM's rescoring will find it.
func (r *Registry) CurrentVAMs(ctx context.Context, advertiser string) (vams []*vam.Model, release func(), err error) {
	if _, err := r.follow(ctx, keyOf(model.VAM, advertiser, "")); err != nil {
		return nil, nil, err
	}
	return r.vams(ctx, advertiser, func(s *seat) [2]*loaded { return [2]*loaded{s.live, s.next} })
}

// VAMVersion returns the version of an advertiser's live VAM.
func (r *Registry) VAMVersion(ctx context.Context, advertiser string) (string, error) {
	k := keyOf(model.VAM, advertiser, "")
	ro, err := r.kinds[k.kind].cache.Get(ctx, k.Name)
	if err != nil {
		return "", err
	}
	r.pool.take(k, ro, nothing)
	return r.kinds[k.kind].version(ro, ro.Live).ID, nil
}

func (r *Registry) vams(ctx context.Context, advertiser string, choose func(*seat) [2]*loaded) ([]*vam.Model, func(), error) {
	held, err := r.take(ctx, keyOf(model.VAM, advertiser, ""), choose)
	if err != nil {
		return nil, nil, err
	}
	if len(held) == 0 {
		return nil, nil, errClosed
	}
	vams := make([]*vam.Model, len(held))
	for i, l := range held {
		vams[i] = l.model.(*vam.Model)
	}
	return vams, func() { r.pool.release(held...) }, nil
}

// take returns holds on the chosen versions of a rollout, warm.
func (r *Registry) take(ctx context.Context, k key, choose func(*seat) [2]*loaded) ([]*loaded, error) {
	ro, err := r.kinds[k.kind].cache.Get(ctx, k.Name)
	if err != nil {
		return nil, err
	}
	held := r.pool.take(k, ro, choose)
	if err := r.pool.await(ctx, held...); ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	} else if err != nil { // No fault of this request's, and tend logs the cause.
		return nil, fault.New(fault.Unavailable, "", "this replica cannot load the %s model", k.kind)
	}
	return held, nil
}

// follow reads a rollout from the store, and has this replica serve it from now on.
func (r *Registry) follow(ctx context.Context, k key) (*rollout, error) {
	fresh, err := r.kinds[k.kind].cache.Reload(ctx, k.Name)
	if err != nil {
		return nil, err
	}
	r.pool.take(k, fresh[0], nothing)
	return fresh[0], nil
}

func nothing(*seat) (none [2]*loaded) { return none }

// version returns one that a rollout names.
func (k *kind) version(ro *rollout, id string) *version {
	if id == starter {
		return &k.starter
	}
	return ro.find(id)
}

func (r *Registry) source(k key, ro *rollout, id string) source {
	kind := r.kinds[k.kind]
	if id == starter {
		return inHand(ref{kind: k.kind, version: starter}, kind.files)
	}
	return source{ref{k.kind, k.Advertiser, id}, func(ctx context.Context) (fs.FS, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		archive, err := r.parts.Blobs.Get(ctx, k.Advertiser, ro.find(id).Blob)
		if fault.CodeOf(err) == fault.NotFound {
			return nil, model.Broken("the files of version %s are not in this replica's storage; upload it again, to storage that all replicas share", id)
		} else if err != nil {
			return nil, err
		}
		return unpack(archive)
	}}
}

func inHand(of ref, files fs.FS) source {
	return source{of, func(context.Context) (fs.FS, error) { return files, nil }}
}
