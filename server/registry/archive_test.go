package registry

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/models"
	"vitrine/runtime/model"
)

func zipOf(t testing.TB, files map[string][]byte) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, data := range files {
		file, err := w.Create(name)
		require.NoError(t, err)
		_, err = file.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

func TestUnpackFindsTheFolder(t *testing.T) {
	for _, folder := range []string{"", "./", "shop/", "models/shop/", `shop\`} {
		files, err := unpack(zipOf(t, map[string][]byte{folder + model.ManifestFile: []byte("{}"), "__MACOSX/._manifest.json": nil}))
		require.NoError(t, err, folder)
		data, err := fs.ReadFile(files, model.ManifestFile)
		require.NoError(t, err, folder)
		assert.Equal(t, "{}", string(data))
	}
}

func TestUnpackRefuses(t *testing.T) {
	crowd := map[string][]byte{}
	for i := range maxFiles + 1 {
		crowd[strconv.Itoa(i)] = nil
	}
	for says, archive := range map[string][]byte{
		"not a zip":         []byte("PK"),
		"has 0 files named": zipOf(t, map[string][]byte{"../manifest.json": nil}),
		"has 2 files named": zipOf(t, map[string][]byte{"a/manifest.json": nil, "b/manifest.json": nil}),
		"may have 1000":     zipOf(t, crowd),
		"unpacks to more":   zipOf(t, map[string][]byte{"manifest.json": nil, "a": make([]byte, swellingFree), "b": make([]byte, swellingFree)}),
	} {
		_, err := unpack(archive)
		assert.ErrorContains(t, err, says)
		assert.True(t, fault.Refusal(err), says)
	}
}

func FuzzUnpack(f *testing.F) {
	whole, err := Pack(models.Conna())
	require.NoError(f, err)
	f.Add(whole)
	f.Add(zipOf(f, map[string][]byte{"m/manifest.json": []byte(`{"format":1,"kind":"vam","files":{}}`), "m/report.json": []byte("[]")}))
	f.Fuzz(func(t *testing.T, archive []byte) {
		files, err := unpack(archive)
		if err == nil {
			_, err = Pack(files)
		}
		require.True(t, err == nil || fault.Refusal(err), "%v", err)
	})
}
