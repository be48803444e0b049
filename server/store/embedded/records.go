package embedded

import (
	"bytes"
	"context"
	"slices"

	"vitrine/server/store"
)

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, keys []store.Key) ([]store.Record, error) {
	records := make([]store.Record, len(keys))
	return records, s.readEach(ctx, len(keys), func(v *view, i int) {
		c := v.peek(v.name(store.RecordClass, keys[i]))
		records[i] = c.record(keys[i])
	})
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, writes []store.Write) ([]bool, error) {
	if err := store.Validate(writes); err != nil {
		return nil, err
	}
	written := make([]bool, len(writes))
	return written, s.write(ctx, func(v *view) {
		var data []byte
		for i, w := range writes {
			data = append(appendInteger(data[:0], w.Version), w.Value...)
			c := v.open(v.name(store.RecordClass, w.Key))
			if w.Version > c.version() {
				v.replace(c, store.Millis(w.Expires), data)
				if !w.Quiet {
					s.feed.mention(c, w.Key)
				}
			}
			written[i] = bytes.Equal(c.data, data)
		}
	})
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, keys []store.Key) error {
	if err := store.Validate(keys); err != nil {
		return err
	}
	return s.write(ctx, func(v *view) {
		for _, key := range keys {
			for _, class := range []store.Class{store.RecordClass, store.TallyClass} {
				if class == store.RecordClass && key != store.NewKey(key.Advertiser, key.Kind, key.ID) {
					continue // the key of a tally that is kept in every shard
				}
				if name := v.name(class, key); len(v.peek(name).data) > 0 {
					c := v.open(name)
					v.replace(c, 0, nil)
					s.feed.mention(c, key)
				}
			}
		}
	})
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, advertiser string, kind store.Kind, after string, limit int) (records []store.Record, err error) {
	table := appendName(nil, store.RecordClass, store.Key{Advertiser: advertiser, Kind: kind})
	start := string(table) + after + "\x00"
	err = s.read(ctx, func(v *view) {
		recent := v.recentNames(string(table), start)
		file := v.file.Bucket().Cursor()
		stored, _ := file.Seek([]byte(start))
		for len(records) < limit {
			name := stored
			if !bytes.HasPrefix(name, table) {
				name = nil
			}
			if len(recent) > 0 && (name == nil || recent[0] <= string(name)) {
				name, recent = []byte(recent[0]), recent[1:]
			}
			if name == nil {
				return
			}
			if c := v.peek(name); len(c.data) > 0 && c.expires == 0 {
				records = append(records, c.record(store.NewKey(advertiser, kind, string(name[len(table):]))))
			}
			if bytes.Equal(name, stored) {
				stored, _ = file.Next()
			}
		}
	})
	return records, err
}

// recentNames returns, in order from start, the names of a table's records that are in layers.
func (v *view) recentNames(table, start string) []string {
	names := slices.Clone(v.active.tables[table])
	if v.frozen != nil {
		names = append(names, v.frozen.tables[table]...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name < start })
	slices.Sort(names)
	return slices.Compact(names)
}
