package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/model"
)

// copyPause is how long a folder that does not load must stay unchanged to count as broken, and no
// longer as being copied.
const copyPause = 5 * time.Second

// folder is what a replica last saw of a subfolder of Dir.
type folder struct {
	listing string
	changed time.Time
	version string // the last that loaded
	problem error  // why it does not load now, until that has been reported
}

// scan takes in the subfolders of Dir that have changed. The first scan reports a broken one at once.
func (r *Registry) scan(ctx context.Context, first bool) error {
	dir := r.parts.Dir
	if dir == "" {
		return nil
	}
	log := zerolog.Ctx(ctx)
	entries, err := os.ReadDir(dir)
	if _, err := model.ReadManifest(os.DirFS(dir)); first && err == nil {
		return fault.New(fault.Invalid, "--models", "%s is itself a model; give the folder that holds it", dir)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		listing, isFolder := list(path)
		if !isFolder || strings.HasPrefix(entry.Name(), ".") { // training works in a hidden folder
			continue
		}
		f := r.folders[entry.Name()]
		if f == nil {
			f = new(folder)
			r.folders[entry.Name()] = f
		}
		if listing != f.listing {
			problem := r.adopt(ctx, entry.Name(), os.DirFS(path), f)
			if problem != nil && !fault.Refusal(problem) {
				err = errors.Join(err, fmt.Errorf("take in %s: %w", path, problem))
				continue
			}
			f.listing, f.changed, f.problem = listing, r.parts.Now(), problem
		}
		if f.problem != nil && (first || r.parts.Now().Sub(f.changed) >= copyPause) {
			log.Error().Err(f.problem).Str("folder", path).Msg("cannot serve this model; any older version of it goes on serving")
			f.problem = nil
		}
	}
	return err
}

// list returns a text that changes whenever a file in a folder does. It follows links.
func list(dir string) (listing string, isFolder bool) {
	entries, err := os.ReadDir(dir)
	if info, statErr := os.Stat(dir); statErr != nil || !info.IsDir() {
		return "", false
	}
	text := fmt.Appendln(nil, err)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil {
			text = fmt.Appendln(text, entry.Name(), info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return string(text), true
}

// adopt validates a folder, and promotes its version if that is news to the store. So a restart, or
// another replica with the same folder, undoes no roll-back. An earlier version is news again only
// when a replica sees it put back in place of a later one.
func (r *Registry) adopt(ctx context.Context, name string, files fs.FS, f *folder) error {
	in, err := r.admit(ctx, api.DefaultAdvertiser, name, files)
	if err != nil {
		return err
	}
	defer r.pool.release(in.held)
	news := false
	// The files are stored even if they are no news, in case this replica's blobs are its own.
	err = r.store(ctx, in, func(ro *rollout) error {
		found := ro.Found[name]
		if f.version != "" && f.version != in.ID {
			found = last(found, 1)
		}
		if news = !slices.Contains(found, in.ID); news {
			ro.add(in.version)
			ro.note(name, in.ID)
			return ro.promote(in.key.kind, in.ID, 100)
		}
		if v := ro.find(in.ID); v != nil {
			v.notes = in.notes // training writes its report after the model
		}
		return nil
	})
	if err != nil {
		return err
	}
	if f.version = in.ID; news {
		zerolog.Ctx(ctx).Info().Str("model", name).Str("version", in.ID).Msg("promoted a new version from the models folder")
	}
	return nil
}

// note records that a version has been taken from a folder.
func (ro *rollout) note(folder, id string) {
	if ro.Found == nil {
		ro.Found = map[string][]string{}
	}
	others := slices.DeleteFunc(ro.Found[folder], func(found string) bool { return found == id })
	ro.Found[folder] = last(append(others, id), maxFound)
}
