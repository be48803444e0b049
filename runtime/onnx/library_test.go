package onnx

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
)

func TestAMissingLibraryNamesTheRemedy(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, err := findLibrary(CPU)
	assert.ErrorContains(t, err, "vitrine setup")
}

func TestInstallWithoutPythonSaysSo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Install(t.Context(), CPU, t.TempDir())
	assert.ErrorContains(t, err, "python3 with pip")
}

func TestOnlyThePinnedWheelIsUnpacked(t *testing.T) {
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for _, name := range []string{"LICENSE", "ThirdPartyNotices.txt", "capi/library.so"} {
		_, err := files.Create("onnxruntime/" + name)
		require.NoError(t, err)
	}
	require.NoError(t, files.Close())
	file, dir := filepath.Join(t.TempDir(), "wheel"), t.TempDir()
	require.NoError(t, os.WriteFile(file, archive.Bytes(), 0o644))

	w := wheel{sha256: "another", libraries: []string{"library.so"}}
	require.ErrorContains(t, w.unpack(file, dir), "SHA-256")
	_, installed := w.in(dir)
	assert.False(t, installed)

	w.sha256 = fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	require.NoError(t, w.unpack(file, dir))
	_, installed = w.in(dir)
	assert.True(t, installed)
	assert.FileExists(t, filepath.Join(dir, "onnxruntime-LICENSE"))
}

func TestOpen(t *testing.T) {
	library, err := Install(t.Context(), CPU, "")
	require.NoError(t, err)
	for range 2 {
		rt, err := Open(Options{Library: library})
		require.NoError(t, err)
		_, err = rt.NewSession([]byte("no graph"), []string{"x"}, []string{"y"})
		require.Error(t, err)
	}
	assert.Equal(t, "1", os.Getenv("ORT_DISABLE_TELEMETRY"))

	_, err = Open(Options{Library: library, Provider: CUDA})
	assert.Equal(t, fault.Unavailable, fault.CodeOf(err))
	assert.ErrorContains(t, err, "CUDA is not available")
	_, err = Open(Options{Provider: "tpu"})
	assert.Equal(t, fault.Invalid, fault.CodeOf(err))
}
