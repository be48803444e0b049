package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"mime/multipart"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"vitrine/runtime/picture"
	"vitrine/server/feed"
)

// feedForm is the body of an import: the file as it is, so that errors name its own lines, and then
// each image that it gives by a path.
type feedForm struct {
	*io.PipeReader
	parts   *multipart.Writer
	folders []string // in which to look for images
}

func newFeedForm(ctx context.Context, file io.Reader, images, filePath string) *feedForm {
	r, w := io.Pipe()
	f := &feedForm{PipeReader: r, parts: multipart.NewWriter(w), folders: []string{filepath.Dir(filePath)}}
	if images != "" {
		f.folders = []string{images, filepath.Dir(filePath)}
	}
	go func() { w.CloseWithError(f.write(ctx, file)) }()
	return f
}

func (f *feedForm) write(ctx context.Context, file io.Reader) error {
	part, err := f.parts.CreateFormFile("file", "file")
	if err != nil {
		return err
	}
	paths := imagePaths(io.TeeReader(file, part))
	if _, err := io.Copy(part, file); err != nil {
		return err
	}
	log := zerolog.Ctx(ctx).Sample(&zerolog.BurstSampler{Burst: 5, Period: foreverish})
	for path := range paths {
		image, err := f.read(path)
		if err != nil { // the gateway rejects the rows that name it
			log.Warn().Err(err).Str("image", path).Strs("folders", f.folders).Msg("cannot read an image; --images says where to look")
			continue
		}
		if part, err = f.parts.CreateFormField(path); err != nil {
			return err
		}
		if _, err := part.Write(image); err != nil {
			return err
		}
	}
	return f.parts.Close()
}

// imagePaths reads as much of a feed as it can. What is wrong with it is for the gateway to say.
func imagePaths(file io.Reader) map[string]bool {
	f, err := feed.Open(file)
	if err != nil {
		return nil
	}
	paths := map[string]bool{}
	for row := range f.Products() {
		for _, c := range row.Value.Creatives {
			if len(c.Image) == 0 && c.ImageURL != "" && !feed.IsURL(c.ImageURL) {
				paths[c.ImageURL] = true
			}
		}
	}
	return paths
}

// read returns a file only if it is an image: a feed from elsewhere must not draw out any other.
func (f *feedForm) read(cell string) ([]byte, error) {
	cell = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(cell), "file://"), `\`, "/")
	for _, folder := range f.folders {
		path := cell
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if info.Size() > picture.MaxBytes {
			return nil, errors.New("it is too large")
		}
		image, err := os.ReadFile(path)
		if err == nil {
			_, err = picture.Inspect(image)
		}
		return image, err
	}
	return nil, fs.ErrNotExist
}
