package registry

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/model"
	"vitrine/server/blob"
)

// List returns an advertiser's models, the starters among them, in the order of their names.
func (r *Registry) List(ctx context.Context, advertiser string) ([]api.Model, error) {
	connas, err := r.kinds[model.Conna].rollouts.All(ctx, advertiser)
	if err != nil {
		return nil, err
	}
	vams := keyOf(model.VAM, advertiser, "")
	ro, err := r.follow(ctx, vams)
	if err != nil {
		return nil, err
	}
	names := []string{StarterConna, StarterVAM}
	for _, v := range ro.Versions {
		names = append(names, v.Model)
	}
	for _, row := range connas {
		names = append(names, row.ID)
	}
	slices.Sort(names)
	var list []api.Model
	for _, name := range slices.Compact(names) {
		m, err := r.Get(ctx, advertiser, name)
		if err != nil {
			return nil, err
		}
		list = append(list, m)
	}
	return list, nil
}

// Get returns a model, or a fault.NotFound.
func (r *Registry) Get(ctx context.Context, advertiser, name string) (api.Model, error) {
	k, ro, err := r.find(ctx, advertiser, name)
	if err != nil {
		return api.Model{}, err
	}
	kind := r.kinds[k.kind]
	m := api.Model{ID: name, Kind: string(k.kind), BuiltIn: name == kind.starter.Model}
	for _, id := range kind.versionsOf(ro, name) {
		v := kind.version(ro, id)
		m.Versions = append(m.Versions, api.ModelVersion{Version: v.ID, AddedAt: v.AddedAt, Percent: ro.share(id), Card: v.Card, Report: v.Report})
		if k.kind == model.VAM && id == ro.Next {
			if m.Rescoring, err = r.progress(ctx, k, ro); err != nil {
				return api.Model{}, err
			}
		}
	}
	return m, nil
}

// find returns the rollout that a model's versions are in.
func (r *Registry) find(ctx context.Context, advertiser, name string) (key, *rollout, error) {
	for _, kind := range []model.Kind{model.Conna, model.VAM} {
		k := keyOf(kind, advertiser, name)
		if ro, err := r.read(ctx, k); err != nil || len(r.kinds[kind].versionsOf(ro, name)) > 0 {
			return k, ro, err
		}
	}
	return key{}, nil, r.kinds[model.Conna].rollouts.Missing(name)
}

// versionsOf returns what a rollout calls a model's versions, newest first.
func (k *kind) versionsOf(ro *rollout, name string) (ids []string) {
	for _, v := range ro.Versions {
		if v.Model == name {
			ids = append(ids, v.ID)
		}
	}
	if name == k.starter.Model {
		ids = append(ids, starter)
	}
	return ids
}

// Put adds a version from a zip archive of its folder, and gives it a percentage of the traffic,
// which may be 0. One that does not load and give its reference outputs is refused.
func (r *Registry) Put(ctx context.Context, advertiser, name string, archive []byte, percent int) (api.Model, error) {
	if percent < 0 || percent > 100 {
		return api.Model{}, fault.New(fault.Invalid, "percent", "must be from 0 to 100")
	}
	files, err := unpack(archive)
	if err != nil {
		return api.Model{}, err
	}
	in, err := r.admit(ctx, advertiser, name, files)
	if err != nil {
		return api.Model{}, err
	}
	defer r.pool.release(in.held)
	err = r.store(ctx, in, func(ro *rollout) error {
		if ro.add(in.version); percent == 0 {
			return nil
		}
		return ro.promote(in.key.kind, in.ID, percent)
	})
	if err != nil {
		return api.Model{}, err
	}
	return r.Get(ctx, advertiser, name)
}

// Promote gives a kept version a percentage of the traffic. A VAM takes it once it has rescored
// every image.
func (r *Registry) Promote(ctx context.Context, advertiser, name, version string, percent int) (api.Model, error) {
	if percent < 1 || percent > 100 {
		return api.Model{}, fault.New(fault.Invalid, "percent", "must be from 1 to 100")
	}
	return r.shift(ctx, advertiser, name, func(k key, ro *rollout) error {
		kind := r.kinds[k.kind]
		var kept []string
		for _, id := range kind.versionsOf(ro, name) {
			if kept = append(kept, kind.version(ro, id).ID); kept[len(kept)-1] == version {
				return ro.promote(k.kind, id, percent)
			}
		}
		return fault.New(fault.NotFound, "version", "model %q has no version %q, only %s", name, version, strings.Join(kept, ", "))
	})
}

// Rollback withdraws a canary or an incoming VAM, or else returns to what was live before. Before a
// Conna's first version, that was none.
func (r *Registry) Rollback(ctx context.Context, advertiser, name string) (api.Model, error) {
	return r.shift(ctx, advertiser, name, func(k key, ro *rollout) error {
		if k.kind == model.VAM {
			latest := ro.Live
			if !ro.Returning {
				latest = cmp.Or(ro.Next, ro.Live)
			}
			if other := r.kinds[k.kind].version(ro, latest).Model; other != name {
				return fault.New(fault.Conflict, "", "the VAM that was promoted last is %q, not %q", other, name)
			}
		}
		return ro.rollBack(k.kind)
	})
}

// shift moves traffic between kept versions. It tries the change on a copy first, so that what is
// to gain traffic has been validated, and is warm here, before any replica hears of it.
func (r *Registry) shift(ctx context.Context, advertiser, name string, change func(key, *rollout) error) (api.Model, error) {
	k, trial, err := r.find(ctx, advertiser, name)
	if err != nil {
		return api.Model{}, err
	}
	before := []string{"", trial.Live, trial.Next}
	if err := change(k, trial); err != nil {
		return api.Model{}, err
	}
	if id := cmp.Or(trial.Next, trial.Live); !slices.Contains(before, id) {
		held, err := r.pool.load(ctx, r.source(k, trial, id))
		if err != nil {
			return api.Model{}, err
		}
		defer r.pool.release(held)
	}
	if err := r.update(ctx, k, nil, func(ro *rollout) error { return change(k, ro) }); err != nil {
		return api.Model{}, err
	}
	return r.Get(ctx, advertiser, name)
}

// arrival is a version that has been validated, and is held warm, but is not stored yet.
type arrival struct {
	version
	key     key
	archive []byte
	held    *loaded
}

func (r *Registry) admit(ctx context.Context, advertiser, name string, files fs.FS) (*arrival, error) {
	if err := api.ID(name).Check("id"); err != nil {
		return nil, err
	}
	// The label keeps two models from sharing a blob, which dropping one version would delete.
	archive, err := pack(files, name)
	if err != nil {
		return nil, err
	}
	notes := readNotes(files)
	// From here on only the copy is read, since a folder may change at any time.
	if files, err = unpack(archive); err != nil {
		return nil, err
	}
	manifest, err := model.ReadManifest(files)
	if err != nil {
		return nil, err
	}
	switch k, _, err := r.find(ctx, advertiser, name); {
	case err == nil && k.kind != manifest.Kind:
		return nil, fault.New(fault.Conflict, "id", "%q is a %s model, so a %s model needs another name", name, k.kind, manifest.Kind)
	case err != nil && fault.CodeOf(err) != fault.NotFound:
		return nil, err
	}
	in := &arrival{key: keyOf(manifest.Kind, advertiser, name), archive: archive}
	in.version = version{Model: name, ID: manifest.Version(), Blob: blob.Hash(archive), AddedAt: r.parts.Now(), notes: notes}
	in.held, err = r.pool.load(ctx, inHand(ref{manifest.Kind, advertiser, in.ID}, files))
	return in, err
}

// store saves an arrival's files, and keeps them if change adds it to its rollout.
func (r *Registry) store(ctx context.Context, in *arrival, change func(*rollout) error) error {
	if _, err := r.parts.Blobs.Put(ctx, in.key.Advertiser, in.archive); err != nil {
		return err
	}
	return r.update(ctx, in.key, []string{in.Blob}, change)
}

// update changes a rollout, has this replica follow it, and deletes the blobs that it no longer
// names, with any of the spare ones.
func (r *Registry) update(ctx context.Context, k key, spare []string, change func(*rollout) error) error {
	var unused []string
	_, err := r.kinds[k.kind].rollouts.Update(ctx, k.Advertiser, k.ID, func(ro *rollout) (*rollout, error) {
		ro = orInitial(k, ro)
		kept := ro.blobs()
		unused = slices.Concat(spare, kept)
		err := change(ro)
		if err == nil {
			kept = ro.blobs()
		}
		unused = slices.DeleteFunc(unused, func(hash string) bool { return slices.Contains(kept, hash) })
		return ro, err
	})
	if err != nil && !fault.Refusal(err) {
		return err // The change may have been written, or not.
	}
	for _, hash := range unused {
		if err := r.parts.Blobs.Delete(ctx, k.Advertiser, hash); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Str("blob", hash).Msg("cannot delete the files of a dropped model version")
		}
	}
	if err == nil {
		_, err = r.follow(ctx, k)
	}
	return err
}
