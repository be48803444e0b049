package backup

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"vitrine/internal/fault"
	"vitrine/server/blob"
	"vitrine/server/store"
)

// Restore loads an archive into an empty store of either kind, which nothing may be serving from.
// It reads the archive twice, so that it writes nothing from a damaged one (a fault.Invalid). A
// store with data in it is a fault.Conflict; files that are there already do no harm.
func Restore(ctx context.Context, archive io.ReadSeeker, s store.Store, blobs *blob.Store) (Summary, error) {
	if err := s.Dump(ctx, func(store.Item) error {
		return fault.New(fault.Conflict, "", "the store has data in it: restore into an empty data folder or an empty Redis")
	}); err != nil {
		return Summary{}, err
	}
	if err := Verify(archive); err != nil {
		return Summary{}, err
	}
	stream, err := unpack(archive)
	if err != nil {
		return Summary{}, err
	}
	summary, err := load(ctx, stream, s, blobs)
	if err != nil {
		return summary, fmt.Errorf("the restore stopped partway, so empty the store before trying again: %w", err)
	}
	return summary, nil
}

// Verify reads a whole archive from its start, and returns a fault.Invalid unless it is intact.
func Verify(archive io.ReadSeeker) error {
	stream, err := unpack(archive)
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return damaged(err)
	}
	return nil
}

func damaged(cause error) error {
	return fault.New(fault.Invalid, "", "the backup is damaged or cut short: %v", cause)
}

// unpack checks an archive's format, and returns its stream from the start.
func unpack(archive io.ReadSeeker) (*bufio.Reader, error) {
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(archive)
	line, _ := buffered.ReadSlice('\n')
	found, ok := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), magic)
	if !ok {
		return nil, fault.New(fault.Invalid, "", "the file is not a Vitrine backup")
	}
	if found != format {
		return nil, fault.New(fault.Invalid, "", "the backup has format %.10q, and this build reads format %s", found, format)
	}
	stream, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, damaged(err)
	}
	return bufio.NewReader(stream), nil
}

// load needs a buffered stream, since gob would otherwise read ahead into a file's bytes.
func load(ctx context.Context, stream *bufio.Reader, s store.Store, blobs *blob.Store) (summary Summary, err error) {
	for parts := gob.NewDecoder(stream); err == nil; {
		var p part
		switch err = parts.Decode(&p); {
		case errors.Is(err, io.EOF):
			return summary, nil
		case err != nil:
		case p.IsFile:
			data := make([]byte, p.Size)
			if _, err = io.ReadFull(stream, data); err == nil {
				_, err = blobs.Put(ctx, p.Advertiser, data)
			}
			summary.Files++
		default:
			items := make([]store.Item, len(p.Items))
			for i := range items {
				items[i] = p.Items[i].restored()
			}
			err = s.Load(ctx, items)
			summary.Items += len(items)
		}
	}
	return summary, err
}
