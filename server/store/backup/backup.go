// Package backup moves a whole store and its files through one streamed archive.
//
// An archive is a line that names its format, and then a gzip stream, whose checksum and length
// reveal damage. In the stream are parts in gob encoding, each with some items or one file.
package backup

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"vitrine/internal/fault"
	"vitrine/server/blob"
	"vitrine/server/store"
)

const (
	magic  = "vitrine backup "
	format = "1"

	// A part ends at this many items, or bytes of their values.
	partItems = 1000
	partBytes = 4 << 20
)

// part and item are the stored format: gob matches their fields by name.
type part struct {
	Items []item
	// A file's bytes follow its part as they are, so that a large one is not copied.
	IsFile     bool
	Advertiser string
	Size       uint64
}

type item struct {
	Class, Shard         byte
	Advertiser, Kind, ID string
	Expires, Version     int64
	Value                []byte
	Tally                map[string]int64
}

func archived(i store.Item) item {
	return item{
		Class: byte(i.Class), Shard: i.Key.Shard, Advertiser: i.Key.Advertiser, Kind: string(i.Key.Kind), ID: i.Key.ID,
		Expires: store.Millis(i.Expires), Version: i.Version, Value: i.Value, Tally: i.Tally,
	}
}

func (i item) restored() store.Item {
	return store.Item{
		Class: store.Class(i.Class), Key: store.Key{Advertiser: i.Advertiser, Kind: store.Kind(i.Kind), ID: i.ID, Shard: i.Shard},
		Expires: store.Expiry(i.Expires), Version: i.Version, Value: i.Value, Tally: i.Tally,
	}
}

// Summary counts what an archive holds. An item that changed during the backup may count twice.
type Summary struct{ Items, Files int }

// Write archives a store, which may be serving, and its files. If it fails, what it has written is
// an archive that Restore refuses.
func Write(ctx context.Context, w io.Writer, s store.Store, blobs *blob.Store) (Summary, error) {
	buffered := bufio.NewWriterSize(w, 1<<16)
	fmt.Fprintf(buffered, "%s%s\n", magic, format)
	stream, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return Summary{}, err
	}
	a := writer{stream: stream, parts: gob.NewEncoder(stream)}
	// A file is stored before any record that names it, so listing the files last misses none.
	if err := a.writeItems(ctx, s); err != nil {
		return Summary{}, err
	}
	if err := a.writeFiles(ctx, blobs); err != nil {
		return Summary{}, err
	}
	return a.Summary, errors.Join(stream.Close(), buffered.Flush())
}

type writer struct {
	Summary
	stream io.Writer
	parts  *gob.Encoder
}

func (w *writer) writeItems(ctx context.Context, s store.Store) error {
	var items []item
	size := 0
	if err := s.Dump(ctx, func(i store.Item) (err error) {
		w.Items++
		items, size = append(items, archived(i)), size+len(i.Value)
		if len(items) == partItems || size >= partBytes {
			err = w.parts.Encode(part{Items: items})
			items, size = items[:0], 0
		}
		return err
	}); err != nil {
		return err
	}
	return w.parts.Encode(part{Items: items})
}

func (w *writer) writeFiles(ctx context.Context, blobs *blob.Store) error {
	for name, err := range blobs.All(ctx) {
		if err != nil {
			return err
		}
		data, err := blobs.Get(ctx, name.Advertiser, name.Hash)
		if fault.CodeOf(err) == fault.NotFound { // deleted since it was listed
			continue
		}
		if err != nil {
			return err
		}
		if err := w.parts.Encode(part{IsFile: true, Advertiser: name.Advertiser, Size: uint64(len(data))}); err != nil {
			return err
		}
		if _, err := w.stream.Write(data); err != nil {
			return err
		}
		w.Files++
	}
	return nil
}
