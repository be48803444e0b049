package embedded

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"vitrine/server/store"
)

// Dump implements store.Store, and shows all shards at the same moment. It works from a temporary
// copy of the file, because bbolt cannot grow while a slow reader holds a transaction.
func (s *Store) Dump(ctx context.Context, visit func(store.Item) error) error {
	recent, tx, err := s.snapshot()
	if err != nil {
		return err
	}
	db, err := copyOf(tx)
	if err != nil {
		return unwritable(err)
	}
	defer db.Close()

	now := time.Now().UnixMilli()
	emit := func(name []byte, c cell) error {
		if ctx.Err() != nil || len(c.data) == 0 || c.expired(now) {
			return ctx.Err()
		}
		return visit(c.item(name))
	}
	for name, c := range recent {
		if err := emit([]byte(name), c); err != nil {
			return err
		}
	}
	return db.View(func(tx *bolt.Tx) error {
		return tx.Bucket(cellBucket).ForEach(func(name, value []byte) error {
			if _, hidden := recent[string(name)]; hidden {
				return nil
			}
			return emit(name, storedCell(value))
		})
	})
}

// snapshot returns the cells that the layers have changed, and the file beneath them.
func (s *Store) snapshot() (map[string]cell, *bolt.Tx, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return nil, nil, store.ErrClosed
	}
	recent := map[string]cell{}
	if s.frozen != nil {
		for _, c := range s.frozen.changed {
			recent[c.name] = *c
		}
	}
	for _, c := range s.active.changed {
		recent[c.name] = cell{data: bytes.Clone(c.data), expires: c.expires}
	}
	tx, err := s.db.Begin(false)
	return recent, tx, err
}

// copyOf ends a transaction, and returns what it saw as a database that vanishes when closed.
func copyOf(tx *bolt.Tx) (*bolt.DB, error) {
	defer tx.Rollback() //nolint:errcheck // ending a read cannot fail
	file, err := os.CreateTemp(filepath.Dir(tx.DB().Path()), "dump-*")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = tx.WriteTo(file)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	reopen := func(string, int, os.FileMode) (*os.File, error) { return file, nil }
	return bolt.Open(file.Name(), 0, &bolt.Options{ReadOnly: true, OpenFile: reopen})
}

func (c *cell) item(name []byte) store.Item {
	item := store.Item{Expires: store.Expiry(c.expires)}
	item.Class, item.Key = parseName(name)
	switch item.Class {
	case store.RecordClass:
		item.Version, item.Value = c.version(), bytes.Clone(c.data[word:])
	case store.TallyClass:
		item.Tally = c.tally()
	case store.MarksClass:
		item.Value = bytes.Clone(c.data)
	}
	return item
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, items []store.Item) error {
	if err := store.Validate(items); err != nil {
		return err
	}
	return s.write(ctx, func(v *view) {
		for _, item := range items {
			var data []byte
			switch item.Class {
			case store.RecordClass:
				data = append(appendInteger(data, item.Version), item.Value...)
			case store.TallyClass:
				for name, count := range item.Tally {
					data = appendInteger(appendText(data, name), count)
				}
			case store.MarksClass:
				data = item.Value
			}
			v.replace(v.open(v.name(item.Class, item.Key)), store.Millis(item.Expires), data)
		}
	})
}
