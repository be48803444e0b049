// Package model reads and seals model folders. A folder's manifest lists its files with their
// checksums, so a model is either whole or refused, and its version follows from its content.
package model

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"vitrine/internal/fault"
)

// Kind says which network a folder holds.
type Kind string

// The kinds.
const (
	Conna Kind = "conna"
	VAM   Kind = "vam"
)

// The files that any folder may have. The report and the card are optional, and are no part of the
// version: they describe a model after it has been sealed.
const (
	ManifestFile = "manifest.json"
	ReportFile   = "report.json"
	CardFile     = "README.md"
)

const format = 1

// Manifest lists what a model is made of.
type Manifest struct {
	Format int               `json:"format"`
	Kind   Kind              `json:"kind"`
	Files  map[string]string `json:"files"` // SHA-256 in hex, by name
}

// Version is twelve hex digits that change whenever a file does.
func (m Manifest) Version() string {
	var listing []byte
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		listing = fmt.Appendf(listing, "%s  %s\n", m.Files[name], name)
	}
	return checksum(listing)[:12]
}

// ReadManifest reads a folder's manifest and none of its other files, so it is cheap enough to poll.
func ReadManifest(fsys fs.FS) (Manifest, error) {
	var m Manifest
	data, err := fs.ReadFile(fsys, ManifestFile)
	if errors.Is(err, fs.ErrNotExist) {
		return m, Broken("there is no %s: this is not a model's folder, or not all of one", ManifestFile)
	} else if err != nil {
		return m, Broken("%v", err)
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, Broken("%s is not valid: %v", ManifestFile, err)
	}
	if m.Format != format {
		return m, Broken("the model has format %d, and this version of Vitrine reads format %d", m.Format, format)
	}
	return m, nil
}

// Folder is a model's files, in memory and checked. Drop it once the model is loaded.
type Folder struct {
	Manifest
	files map[string][]byte
}

// Open reads a model of the given kind. A missing, cut or altered file is a fault.Invalid.
func Open(fsys fs.FS, kind Kind) (*Folder, error) {
	m, err := ReadManifest(fsys)
	if err != nil {
		return nil, err
	}
	if m.Kind != kind {
		return nil, Broken("this is a %q model, where a %q model is needed", m.Kind, kind)
	}
	folder := &Folder{m, map[string][]byte{}}
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return nil, Broken("the model is incomplete: %v", err)
		}
		if checksum(data) != m.Files[name] {
			return nil, Broken("%s does not match its checksum: it is damaged, or still being copied", name)
		}
		folder.files[name] = data
	}
	return folder, nil
}

// File returns the content of a file that the manifest lists.
func (f *Folder) File(name string) ([]byte, error) {
	data, ok := f.files[name]
	if !ok {
		return nil, Broken("%s does not list %s", ManifestFile, name)
	}
	return data, nil
}

// JSON decodes a file that the manifest lists.
func (f *Folder) JSON(name string, value any) error {
	data, err := f.File(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return Broken("%s is not valid: %v", name, err)
	}
	return nil
}

// Seal makes a model of the named files in dir, by writing their manifest.
func Seal(dir string, kind Kind, files ...string) (Manifest, error) {
	m := Manifest{format, kind, map[string]string{}}
	for _, name := range files {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return m, err
		}
		m.Files[name] = checksum(data)
	}
	return m, writeJSON(filepath.Join(dir, ManifestFile), m)
}

// Publish seals every file in built, and moves them into dir, on the same file system, in place of
// any model there. Files in dir that belong to no model stay. The manifest goes last, so until the
// new model is whole, a reader finds checksums that fail and never a mixture that loads.
func Publish(built, dir string, kind Kind) (Manifest, error) {
	entries, err := os.ReadDir(built)
	if err != nil {
		return Manifest{}, err
	}
	var all, sealed []string
	for _, entry := range entries {
		switch name := entry.Name(); name {
		case ManifestFile:
		case ReportFile, CardFile:
			all = append(all, name)
		default:
			all, sealed = append(all, name), append(sealed, name)
		}
	}
	m, err := Seal(built, kind, sealed...)
	if err != nil {
		return m, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return m, err
	}
	// The last model's report must not be read as this one's.
	if err := os.Remove(filepath.Join(dir, ReportFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	for _, name := range append(all, ManifestFile) {
		if err := os.Rename(filepath.Join(built, name), filepath.Join(dir, name)); err != nil {
			return m, err
		}
	}
	return m, nil
}

// WriteReport stores the evaluation of the model in dir.
func WriteReport(dir string, report any) error {
	return writeJSON(filepath.Join(dir, ReportFile), report)
}

// Broken returns the fault for a folder that cannot serve as a model.
func Broken(format string, args ...any) error {
	return fault.New(fault.Invalid, "model", format, args...)
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o644)
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
