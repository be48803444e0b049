// Package registrytest makes new versions of a model without training.
package registrytest

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"vitrine/runtime/model"
)

// Version is a model's folder.
type Version struct {
	ID  string
	Dir string
}

// Variant returns the nth version that computes what a model does: it has one more sealed file.
func Variant(t testing.TB, of fs.FS, n int) Version {
	t.Helper()
	manifest, err := model.ReadManifest(of)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, of))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "variant"), []byte(strconv.Itoa(n)), 0o600))
	manifest, err = model.Seal(dir, manifest.Kind, append(slices.Collect(maps.Keys(manifest.Files)), "variant")...)
	require.NoError(t, err)
	return Version{manifest.Version(), dir}
}

// Zip returns an archive of the folder as it is now, whole or not.
func (v Version) Zip(t testing.TB) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, data := range v.files(t) {
		file, err := w.CreateHeader(&zip.FileHeader{Name: "model/" + name})
		require.NoError(t, err)
		_, err = file.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

// CopyTo writes the files over those in a folder, one by one, as cp does.
func (v Version) CopyTo(t testing.TB, dir string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for name, data := range v.files(t) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
}

// Reseal replaces a file and makes the manifest agree, so that only loading can find the harm.
func (v *Version) Reseal(t testing.TB, name string, data []byte) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(v.Dir, name), data, 0o600))
	manifest, err := model.ReadManifest(os.DirFS(v.Dir))
	require.NoError(t, err)
	manifest, err = model.Seal(v.Dir, manifest.Kind, slices.Collect(maps.Keys(manifest.Files))...)
	require.NoError(t, err)
	v.ID = manifest.Version()
}

func (v Version) files(t testing.TB) map[string][]byte {
	entries, err := os.ReadDir(v.Dir)
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(v.Dir, entry.Name()))
		require.NoError(t, err)
	}
	return files
}
