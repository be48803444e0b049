package embedded

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// cellsPerStep bounds the pages that one bbolt transaction holds in memory, and the time for
	// which a sweep or a read keeps writers waiting.
	cellsPerStep = 4096
	sweepEvery   = time.Minute
)

// checkpoint copies a layer whose log is durable into the file, and then retires the log.
func (s *Store) checkpoint(l *layer) error {
	changed := slices.Clone(l.changed)
	slices.SortFunc(changed, func(a, b *cell) int { return strings.Compare(a.name, b.name) })
	for step := range slices.Chunk(changed, cellsPerStep) {
		if err := s.db.Update(func(tx *bolt.Tx) error { return putCells(tx, step) }); err != nil {
			return err
		}
	}
	return s.db.Update(func(tx *bolt.Tx) error { return putGeneration(tx, l.generation+1) })
}

func putCells(tx *bolt.Tx, changed []*cell) error {
	cells, expiries := tx.Bucket(cellBucket), tx.Bucket(expiryBucket)
	cells.FillPercent = 0.8
	for _, c := range changed {
		name := []byte(c.name)
		var indexed int64
		if value := cells.Get(name); value != nil {
			indexed = storedCell(value).expires
		}
		var err error
		if len(c.data) == 0 {
			err = cells.Delete(name)
		} else {
			err = cells.Put(name, stamped(c.expires, c.data))
		}
		if indexed != c.expires && indexed != 0 {
			err = errors.Join(err, expiries.Delete(stamped(indexed, name)))
		}
		if indexed != c.expires && c.expires != 0 {
			err = errors.Join(err, expiries.Put(stamped(c.expires, name), nil))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func stamped(expires int64, rest []byte) []byte {
	return append(appendInteger(make([]byte, 0, word+len(rest)), expires), rest...)
}

// sweepLoop frees the space of expired cells, which readers already take as absent.
func (s *Store) sweepLoop() {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = s.sweep() // it fails only when writes do, which tells their callers
		case <-s.closing:
			return
		}
	}
}

func (s *Store) sweep() error {
	for next := []byte{}; next != nil; {
		err := s.write(context.Background(), func(v *view) {
			index := v.file.Bucket().Tx().Bucket(expiryBucket).Cursor()
			key, _ := index.Seek(next)
			for range cellsPerStep {
				if key == nil || storedCell(key).expires > v.now {
					key = nil
					break
				}
				v.open(key[word:])
				key, _ = index.Next()
			}
			next = bytes.Clone(key)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
