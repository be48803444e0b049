package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/runtime/model"
)

// lease is how long the others wait for a replica that dies in the middle of a step. A step that
// outlasts it is merely done twice.
const lease = 20 * time.Second

// task is one occasion for every image of an advertiser to be seen by a VAM: an incoming one, or
// the starter, which is new when the program is.
type task struct {
	VAM   string `json:"vam"`
	Round int    `json:"round"`
}

// pass is the stored progress of a task through the products.
type pass struct {
	task
	After    string    `json:"after,omitzero"`
	Products int       `json:"products,omitzero"`
	Done     bool      `json:"done,omitzero"`
	Leased   time.Time `json:"leased,omitzero"` // until when a replica has the next step
}

// Step brings the images of some products, from after an id, up to date with CurrentVAMs, in a
// second or so. It returns how many products it did, and the last one's id, or "" at the end.
type Step func(ctx context.Context, advertiser, after string) (products int, next string, err error)

// Rescore takes a step for each advertiser in use here that has images to rescore, unless another
// replica is taking one. After the last step, an incoming VAM takes over.
func (r *Registry) Rescore(ctx context.Context, step Step) (err error) {
	for _, k := range r.pool.keys() {
		if k.kind == model.VAM {
			if failure := r.rescore(ctx, k, step); failure != nil {
				err = errors.Join(err, fmt.Errorf("advertiser %q: %w", k.Advertiser, failure))
			}
		}
	}
	return err
}

func (r *Registry) taskOf(ro *rollout) task {
	return task{r.kinds[model.VAM].version(ro, cmp.Or(ro.Next, ro.Live)).ID, ro.Round}
}

func (r *Registry) rescore(ctx context.Context, k key, step Step) error {
	ro, err := r.kinds[k.kind].cache.Get(ctx, k.Name)
	if done, _ := r.rescored.Load(k.Advertiser); err != nil || done == r.taskOf(ro) {
		return err
	}
	if ro, err = r.follow(ctx, k); err != nil {
		return err
	}
	t := r.taskOf(ro)
	if done, err := r.advance(ctx, k.Advertiser, t, step); err != nil || !done {
		return err
	}
	if ro.Next != "" {
		err := r.update(ctx, k, nil, func(ro *rollout) error {
			if ro.Next != "" && r.taskOf(ro) == t {
				ro.takeOver()
			}
			return nil
		})
		if err != nil {
			return err
		}
		zerolog.Ctx(ctx).Info().Str("advertiser", k.Advertiser).Str("version", t.VAM).Msg("a VAM has rescored every image")
	}
	r.rescored.Store(k.Advertiser, t)
	return nil
}

// advance takes a task's next step under the lease, and reports whether the task is done.
func (r *Registry) advance(ctx context.Context, advertiser string, t task, step Step) (done bool, err error) {
	mine, err := r.passes.Update(ctx, advertiser, "", func(p *pass) (*pass, error) {
		p = cmp.Or(p, new(pass))
		if done = p.task == t && p.Done; done || r.parts.Now().Before(p.Leased) {
			return nil, nil
		}
		if p.task != t {
			p = &pass{task: t}
		}
		p.Leased = r.parts.Now().Add(lease)
		return p, nil
	})
	if mine == nil {
		return done && err == nil, err
	}
	products, next, failure := step(ctx, advertiser, mine.After)

	// The lease is given up even at shutdown, so that the next start can carry on at once.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, err = r.passes.Update(ctx, advertiser, "", func(p *pass) (*pass, error) {
		if done = false; p == nil || p.task != t || p.After != mine.After || p.Done {
			return nil, nil
		}
		if p.Leased = (time.Time{}); failure == nil {
			done = next == ""
			p.After, p.Products, p.Done = next, p.Products+products, done
		}
		return p, nil
	})
	return done && err == nil, cmp.Or(failure, err)
}

// progress describes the rescoring of an incoming VAM, and makes sure that this replica helps.
func (r *Registry) progress(ctx context.Context, k key, ro *rollout) (*api.Rescoring, error) {
	if _, err := r.follow(ctx, k); err != nil {
		return nil, err
	}
	t := r.taskOf(ro)
	progress := &api.Rescoring{Version: t.VAM}
	p, err := r.passes.Find(ctx, k.Advertiser, "")
	if p != nil && p.task == t {
		progress.ProductsDone = p.Products
	}
	return progress, err
}
