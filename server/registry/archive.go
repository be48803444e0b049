package registry

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vitrine/internal/fault"
	"vitrine/runtime/model"
)

// MaxBytes is the size of the largest model, packed or not.
const MaxBytes = 512 << 20

const (
	maxFiles = 1000
	maxNote  = 64 << 10 // a longer card or report is left out

	// Weights hardly compress, so an archive that swells more than this holds something else.
	maxSwelling  = 20
	swellingFree = 16 << 20
)

// notes describe a version, and are no part of it.
type notes struct {
	Card   string         `json:"card,omitzero"`
	Report map[string]any `json:"report,omitempty"`
}

// readNotes returns those that can be read: a model serves as well without.
func readNotes(files fs.FS) (n notes) {
	n.Card = strings.ToValidUTF8(string(readNote(files, model.CardFile)), "\uFFFD")
	if json.Unmarshal(readNote(files, model.ReportFile), &n.Report) != nil {
		n.Report = nil
	}
	return n
}

func readNote(files fs.FS, name string) []byte {
	file, err := files.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	if data, err := io.ReadAll(io.LimitReader(file, maxNote+1)); err == nil && len(data) <= maxNote {
		return data
	}
	return nil
}

// Pack checks a model's folder against its manifest, and returns a zip archive of the model's files
// and no others.
func Pack(files fs.FS) ([]byte, error) { return pack(files, "", model.CardFile, model.ReportFile) }

// pack gives the same bytes on every replica, and with another label other bytes.
func pack(files fs.FS, label string, notes ...string) ([]byte, error) {
	manifest, err := model.ReadManifest(files)
	if err != nil {
		return nil, err
	}
	if manifest.Kind != model.Conna && manifest.Kind != model.VAM {
		return nil, model.Broken("%q is no kind of model that this version of Vitrine knows", manifest.Kind)
	}
	folder, err := model.Open(files, manifest.Kind)
	if err != nil {
		return nil, err
	}
	content := map[string][]byte{}
	for _, name := range notes {
		content[name] = readNote(files, name)
	}
	if content[model.ManifestFile], err = json.Marshal(folder.Manifest, json.Deterministic(true)); err != nil {
		return nil, err
	}
	size := 0
	for name := range folder.Files {
		content[name], _ = folder.File(name) // Open has read every one.
		size += len(content[name])
	}
	archive := bytes.NewBuffer(make([]byte, 0, size+4*maxNote))
	w := zip.NewWriter(archive)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(content[name]); err != nil {
			return nil, err
		}
	}
	err = cmp.Or(w.SetComment(label), w.Close())
	return archive.Bytes(), err
}

// unpack returns the model's folder in a zip archive, which may hold the folder or just its files.
func unpack(archive []byte) (fs.FS, error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, model.Broken("this is not a zip archive, or not all of one")
	}
	if len(r.File) > maxFiles {
		return nil, fault.New(fault.TooLarge, "model", "the archive has %d files, and may have %d", len(r.File), maxFiles)
	}
	// Package zip never reads more from a file than its header declares.
	limit := uint64(min(MaxBytes, swellingFree+maxSwelling*len(archive)))
	room := limit
	var folders []string
	for _, file := range r.File {
		if file.UncompressedSize64 > room {
			return nil, fault.New(fault.TooLarge, "model", "the archive unpacks to more than %d MiB", limit>>20)
		}
		room -= file.UncompressedSize64
		if name := strings.ReplaceAll(file.Name, `\`, "/"); path.Base(name) == model.ManifestFile && fs.ValidPath(path.Clean(name)) {
			folders = append(folders, path.Dir(name))
		}
	}
	if len(folders) != 1 {
		return nil, model.Broken("the archive must hold one model's folder, but has %d files named %s", len(folders), model.ManifestFile)
	}
	return fs.Sub(r, folders[0])
}
