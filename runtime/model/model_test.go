package model_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/runtime/model"
)

type files map[string]string

func write(t *testing.T, dir string, content files) {
	t.Helper()
	for name, text := range content {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func publish(t *testing.T, dir string, content files) (version string) {
	t.Helper()
	built := t.TempDir()
	write(t, built, content)
	m, err := model.Publish(built, dir, model.VAM)
	require.NoError(t, err)
	return m.Version()
}

func TestTheVersionFollowsTheFilesButNotTheirDescription(t *testing.T) {
	version := publish(t, t.TempDir(), files{"a": "1", "b": "2"})
	assert.Equal(t, version, publish(t, t.TempDir(), files{"a": "1", "b": "2", model.CardFile: "A card", model.ReportFile: "{}"}))
	assert.NotEqual(t, version, publish(t, t.TempDir(), files{"a": "2", "b": "1"}))
}

func TestPublishReplacesTheModelAndKeepsOtherFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	publish(t, dir, files{"settings.json": "1", model.ReportFile: "{}"})
	write(t, dir, files{"notes.txt": "mine"})
	version := publish(t, dir, files{"settings.json": "2"})

	folder, err := model.Open(os.DirFS(dir), model.VAM)
	require.NoError(t, err)
	assert.Equal(t, version, folder.Version())
	var n int
	require.NoError(t, folder.JSON("settings.json", &n))
	assert.Equal(t, 2, n)
	_, err = folder.File("notes.txt")
	assert.ErrorContains(t, err, "does not list notes.txt")
	assert.FileExists(t, filepath.Join(dir, "notes.txt"))
	assert.NoFileExists(t, filepath.Join(dir, model.ReportFile))
}

func TestABrokenFolderIsRefusedWithTheCause(t *testing.T) {
	for cause, c := range map[string]struct {
		remove string
		write  files
	}{
		"there is no manifest.json":           {remove: model.ManifestFile},
		"incomplete":                          {remove: "weights"},
		"weights does not match its checksum": {write: files{"weights": "12"}},
		"manifest.json is not valid":          {write: files{model.ManifestFile: `{"format": 1, "ki`}},
		"has format 2":                        {write: files{model.ManifestFile: `{"format": 2}`}},
		`this is a "conna" model`:             {write: files{model.ManifestFile: `{"format": 1, "kind": "conna"}`}},
		"../weights":                          {write: files{model.ManifestFile: `{"format": 1, "kind": "vam", "files": {"../weights": ""}}`}},
	} {
		dir := t.TempDir()
		publish(t, dir, files{"weights": "1234"})
		write(t, dir, c.write)
		if c.remove != "" {
			require.NoError(t, os.Remove(filepath.Join(dir, c.remove)))
		}
		_, err := model.Open(os.DirFS(dir), model.VAM)
		assert.Equal(t, fault.Invalid, fault.CodeOf(err), cause)
		assert.ErrorContains(t, err, cause)
	}
}
