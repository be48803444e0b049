package importer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"vitrine/internal/fault"
	"vitrine/runtime/picture"
	"vitrine/server/feed"
	"vitrine/server/store"
)

// Limits on an upload.
const (
	MaxUpload = 8 << 30 // bytes, with its images; for whoever reads the request to enforce
	maxImages = 1_000_000
)

// Upload is a file to import, alone or as the first part of a form. A form's other parts are
// images, each named by the path that the file gives for it.
type Upload struct {
	File io.Reader
	Form *multipart.Reader // if not nil, File is not used
}

// format is the version of a job's folder.
const format = 1

// order is what was asked for.
type order struct {
	Format     int    `json:"format"`
	Advertiser string `json:"advertiser"`
	Options
}

// folder holds a job's upload. Its order is written last, so one without is an unfinished upload.
type folder string

func (f folder) orderPath() string { return filepath.Join(string(f), "order.json") }
func (f folder) filePath() string  { return filepath.Join(string(f), "file") }

// imagePath hashes the name, so that no name can lead out of the folder.
func (f folder) imagePath(name string) string {
	return filepath.Join(string(f), fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

func (f folder) remove() error { return os.RemoveAll(string(f)) }

// order returns nil if there is none.
func (f folder) order() (*order, error) {
	data, err := os.ReadFile(f.orderPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var o order
	if err := json.Unmarshal(data, &o); err != nil || o.Format != format {
		return nil, fmt.Errorf("%s is not an import of format %d; finish it with the build that began it, or delete it", f, format)
	}
	return &o, nil
}

// fill saves an upload, and returns the size and the content of its file.
func (f folder) fill(upload Upload, order order) (size int64, content feed.Content, err error) {
	defer func() {
		if _, disk := errors.AsType[*fs.PathError](err); disk {
			err = store.Unavailable("the gateway cannot save the file to its disk", err)
		} else if err != nil && fault.CodeOf(err) == fault.Internal {
			err = fault.New(fault.Invalid, "", "the upload could not be read: %v", err)
		}
	}()
	if upload.Form != nil {
		if upload.File, err = upload.Form.NextPart(); err != nil {
			return 0, "", err
		}
	}
	if err := os.Mkdir(string(f), 0o700); err != nil {
		return 0, "", err
	}
	if size, err = save(f.filePath(), upload.File); err != nil {
		return 0, "", err
	}
	if err := f.saveImages(upload.Form); err != nil {
		return 0, "", err
	}
	file, err := os.Open(f.filePath())
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	opened, err := feed.Open(file)
	if err != nil {
		return 0, "", err
	}
	text, err := json.Marshal(order)
	if err != nil {
		return 0, "", err
	}
	return size, opened.Content, renameio.WriteFile(f.orderPath(), text, 0o600)
}

func (f folder) saveImages(form *multipart.Reader) error {
	for n := 0; form != nil; n++ {
		part, err := form.NextPart()
		switch {
		case err == io.EOF: // a wrapped EOF is a form that was cut short
			return nil
		case err != nil:
			return err
		case n == maxImages:
			return fault.New(fault.TooLarge, "", "an upload may have %d images", maxImages)
		}
		// One byte over the limit is enough for the rows that name the image to be told why not.
		if _, err := save(f.imagePath(part.FormName()), io.LimitReader(part, picture.MaxBytes+1)); err != nil {
			return err
		}
	}
	return nil
}

func save(path string, r io.Reader) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, r)
	if err == nil {
		err = file.Sync()
	}
	return size, errors.Join(err, file.Close())
}

// image returns an image that came with the file.
func (f folder) image(name string) ([]byte, error) {
	data, err := os.ReadFile(f.imagePath(name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil, fault.New(fault.Invalid, "", "is not an http or https URL, and no image of that name came with the file")
	}
	return data, err
}
