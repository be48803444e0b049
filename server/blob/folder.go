package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// folder keeps objects as files under a path.
type folder string

func openFolder(path string) (folder, error) {
	if err := makeFolder(path); err != nil {
		return "", fmt.Errorf("open the folder for files: %w", err)
	}
	return folder(path), nil
}

// makeFolder is os.MkdirAll, durably.
func makeFolder(path string) error {
	path = filepath.Clean(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) put(ctx context.Context, name string, data []byte) error {
	dir := filepath.Dir(f.path(name))
	if stored, err := f.get(ctx, name); err != nil || !bytes.Equal(stored, data) {
		if err := makeFolder(dir); err != nil {
			return err
		}
		if err := renameio.WriteFile(f.path(name), data, 0o600, renameio.WithTempDir(dir)); err != nil {
			return err
		}
	}
	return syncFolder(dir)
}

func (f folder) get(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(f.path(name))
}

func (f folder) delete(_ context.Context, name string) error { return os.RemoveAll(f.path(name)) }

func (f folder) list(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := fs.WalkDir(os.DirFS(string(f)), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !yield(name, nil) {
				return fs.SkipAll
			}
			return errors.Join(err, ctx.Err())
		}); err != nil {
			yield("", err)
		}
	}
}
