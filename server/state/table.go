package state

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"vitrine/internal/fault"
	"vitrine/server/store"
)

// Table keeps values of one type as JSON records. Its kind is also the noun in its errors.
type Table[T any] struct {
	Store *Store
	Kind  store.Kind
	TTL   time.Duration // if not zero, a record expires this long after it was last written
	Quiet bool          // keeps writes out of the change feed, for a table that nobody caches
}

// Row is a value with its id.
type Row[T any] struct {
	ID    string
	Value *T
}

// IDs returns the ids of rows.
func IDs[T any](rows []Row[T]) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}

// Values returns the values of rows.
func Values[T any](rows []Row[T]) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = *row.Value
	}
	return values
}

// Key returns the key of an id.
func (t Table[T]) Key(advertiser, id string) store.Key {
	return store.NewKey(advertiser, t.Kind, id)
}

// Missing returns the fault for an id that is not in the table.
func (t Table[T]) Missing(id string) error {
	return fault.New(fault.NotFound, "", "there is no %s %q", t.Kind, id)
}

// Decode returns a record's value, or nil if the record is absent.
func (t Table[T]) Decode(record store.Record) (*T, error) {
	if record.Version == 0 {
		return nil, nil
	}
	value := new(T)
	if err := json.Unmarshal(record.Value, value); err != nil {
		return nil, fmt.Errorf("decode a stored %s: %w", t.Kind, err)
	}
	return value, nil
}

// Get returns a value, or a fault.NotFound.
func (t Table[T]) Get(ctx context.Context, advertiser, id string) (*T, error) {
	value, err := t.Find(ctx, advertiser, id)
	if err == nil && value == nil {
		return nil, t.Missing(id)
	}
	return value, err
}

// Find returns a value, or nil if it is absent.
func (t Table[T]) Find(ctx context.Context, advertiser, id string) (*T, error) {
	values, err := t.FindAll(ctx, advertiser, []string{id})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// FindAll returns a value for each id, nil where it is absent.
func (t Table[T]) FindAll(ctx context.Context, advertiser string, ids []string) ([]*T, error) {
	keys := make([]store.Key, len(ids))
	for i, id := range ids {
		keys[i] = t.Key(advertiser, id)
	}
	records, err := t.Store.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	values := make([]*T, len(ids))
	for i, record := range records {
		if values[i], err = t.Decode(record); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Page returns up to limit rows whose ids come after the given one, and the id to continue after,
// which is "" at the end.
func (t Table[T]) Page(ctx context.Context, advertiser, after string, limit int) (rows []Row[T], next string, err error) {
	records, err := t.Store.List(ctx, advertiser, t.Kind, after, limit+1)
	if err != nil {
		return nil, "", err
	}
	if len(records) > limit {
		records = records[:limit]
		next = records[limit-1].Key.ID
	}
	rows = make([]Row[T], len(records))
	for i, record := range records {
		rows[i].ID = record.Key.ID
		if rows[i].Value, err = t.Decode(record); err != nil {
			return nil, "", err
		}
	}
	return rows, next, nil
}

// Pages yields all of an advertiser's rows in the order of their ids. An error ends it.
func (t Table[T]) Pages(ctx context.Context, advertiser string) iter.Seq2[[]Row[T], error] {
	return func(yield func([]Row[T], error) bool) {
		for after := ""; ; {
			rows, next, err := t.Page(ctx, advertiser, after, 1000)
			if !yield(rows, err) || next == "" {
				return
			}
			after = next
		}
	}
}

// All returns every row of a table that is known to be small.
func (t Table[T]) All(ctx context.Context, advertiser string) ([]Row[T], error) {
	var all []Row[T]
	for rows, err := range t.Pages(ctx, advertiser) {
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// Set stores a value in place of whatever is there.
func (t Table[T]) Set(ctx context.Context, advertiser, id string, value *T) error {
	return t.UpdateAll(ctx, advertiser, []string{id}, func(int, *T) *T { return value })
}

// Update is UpdateAll for one id, with a change that may refuse. It returns the new value.
func (t Table[T]) Update(ctx context.Context, advertiser, id string, change func(old *T) (*T, error)) (*T, error) {
	var value *T
	var refusal error
	err := t.UpdateAll(ctx, advertiser, []string{id}, func(_ int, old *T) *T {
		if value, refusal = change(old); refusal != nil {
			value = nil
		}
		return value
	})
	if err != nil {
		return nil, err
	}
	return value, refusal
}

// UpdateAll replaces the value of each of some distinct ids with what change makes of it. The old
// value is nil if absent, and is change's to modify. A nil or unaltered result writes nothing.
// When another writer gets in first, change is called again on that writer's value.
func (t Table[T]) UpdateAll(ctx context.Context, advertiser string, ids []string, change func(i int, old *T) *T) error {
	keys := make([]store.Key, len(ids))
	place := make(map[string]int, len(ids))
	for i, id := range ids {
		keys[i], place[id] = t.Key(advertiser, id), i
	}
	for attempt := 0; len(keys) > 0; attempt++ {
		// Writers that collided would collide again if they kept in step.
		time.Sleep(rand.N(time.Duration(min(attempt, 20))*time.Millisecond + 1))
		records, err := t.Store.Get(ctx, keys)
		if err != nil {
			return err
		}
		var writes []store.Write
		for _, record := range records {
			old, err := t.Decode(record)
			if err != nil {
				return err
			}
			if value := change(place[record.Key.ID], old); value != nil {
				if writes, err = t.appendWrite(writes, record, value); err != nil {
					return err
				}
			}
		}
		if len(writes) == 0 {
			break
		}
		written, err := t.Store.Put(ctx, writes)
		if err != nil {
			return err
		}
		keys = keys[:0]
		for i, ok := range written {
			if !ok {
				keys = append(keys, writes[i].Key)
			}
		}
	}
	return nil
}

func (t Table[T]) appendWrite(writes []store.Write, old store.Record, value *T) ([]store.Write, error) {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil || (t.TTL == 0 && bytes.Equal(data, old.Value)) {
		return writes, err
	}
	write := store.Write{Record: store.Record{Key: old.Key, Version: old.Version + 1, Value: data}, Quiet: t.Quiet}
	if t.TTL != 0 {
		write.Expires = time.Now().Add(t.TTL)
	}
	return append(writes, write), nil
}

// Delete removes a value and whatever goes with it, or returns a fault.NotFound.
func (t Table[T]) Delete(ctx context.Context, advertiser, id string, with ...store.Key) error {
	if _, err := t.Get(ctx, advertiser, id); err != nil {
		return err
	}
	return t.Store.Delete(ctx, append(with, t.Key(advertiser, id)))
}

// Cached returns a cache of up to size of the table's values, which are nil where absent.
func (t Table[T]) Cached(size int) *Cache[*T] {
	cache := NewCache(t.Store, CacheOptions[*T]{
		Size: size,
		Load: func(ctx context.Context, name Name, _ *T) (*T, error) {
			return t.Find(ctx, name.Advertiser, name.ID)
		},
	})
	cache.Follow(t.Kind, NameOf)
	return cache
}
