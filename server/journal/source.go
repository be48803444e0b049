package journal

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vitrine/internal/fault"
)

// Source is one advertiser's part of the journals of one or more replicas, which may be running.
type Source struct {
	Advertiser string
	Paths      []string // files, and folders with a journal's files anywhere beneath them
}

func (s Source) files() (files []string, err error) {
	for _, root := range s.Paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, root)
			continue
		}
		err = fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
			if _, ok := begunAt(filepath.Base(path)); ok {
				files = append(files, filepath.Join(root, path))
			}
			if filepath.Base(path) == "lost+found" {
				return fs.SkipDir // the root of a mounted volume has one, closed to all but root
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(files) == 0 {
		return nil, fault.New(fault.NotFound, "", "there are no journal files in %s", strings.Join(s.Paths, ", "))
	}
	return files, nil
}

// scan calls visit with each of the advertiser's entries of the given types. The entry is reused.
func (s Source) scan(ctx context.Context, visit func(*entry), types ...Type) error {
	files, err := s.files()
	if err != nil {
		return err
	}
	lines := bufio.NewReaderSize(nil, maxLine)
	for _, path := range files {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it reached the end of its retention just now
		}
		if err != nil {
			return err
		}
		lines.Reset(file)
		err = scanLines(ctx, lines, types, func(e *entry) {
			if e.Advertiser == s.Advertiser {
				visit(e)
			}
		})
		if err := errors.Join(fault.Within(path, err), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func scanLines(ctx context.Context, lines *bufio.Reader, types []Type, visit func(*entry)) error {
	var e entry
	for number := 1; ctx.Err() == nil; number++ {
		text, err := lines.ReadSlice('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if mayBe(text, types) {
			e = entry{}
			switch whole := json.Unmarshal(text, &e) == nil; {
			case e.Version > version && (whole || number == 1):
				return fault.New(fault.Invalid, "", "line %d has format %d, and this build reads format %d; upgrade Vitrine", number, e.Version, version)
			case whole && e.Version == version && slices.Contains(types, e.Type):
				visit(&e)
			case number == 1 && e.Version != version && !torn(text):
				return fault.New(fault.Invalid, "", "is not a journal")
			}
		}
		if last {
			return nil
		}
	}
	return ctx.Err()
}

// mayBe saves decoding a line whose start shows that it is of another type.
func mayBe(text []byte, types []Type) bool {
	rest, ok := bytes.CutPrefix(text, []byte(lineStart))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	return !ok || slices.Contains(types, Type(name))
}

// torn reports whether text is what a full disk or a power cut may leave of the start of a line.
func torn(text []byte) bool {
	text, _, _ = bytes.Cut(bytes.TrimSpace(text), []byte{0})
	return bytes.HasPrefix([]byte(lineStart), text)
}
