package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"vitrine/server/store"
)

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, keys []store.Key) ([]store.Record, error) {
	commands := make([]*goredis.StringSliceCmd, len(keys))
	for i, key := range keys {
		commands[i] = goredis.NewStringSliceCmd(ctx, "hgetall", itemKey(store.RecordClass, key))
	}
	err := read(ctx, s, commands, func(i int) uint8 { return keys[i].Shard })
	records := make([]store.Record, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		records[i], err = parseRecord(keys[i], commands[i].Val())
	}
	return records, err
}

// parseRecord reads the names and values of a record's fields in turn.
func parseRecord(key store.Key, fields []string) (record store.Record, err error) {
	record.Key = key
	for i := 1; i < len(fields); i += 2 {
		if fields[i-1] == "value" {
			record.Value = []byte(fields[i])
		} else if record.Version, err = strconv.ParseInt(fields[i], 10, 64); err != nil {
			return record, fmt.Errorf("a record in Redis is damaged: %w", err)
		}
	}
	return record, nil
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, writes []store.Write) ([]bool, error) {
	if err := store.Validate(writes); err != nil {
		return nil, err
	}
	written := make([]bool, len(writes))
	return written, s.run(ctx, errand{
		size:   len(writes),
		shard:  func(i int) uint8 { return writes[i].Key.Shard },
		writes: true,
		board: func(l *lane, f *flight, share []int) func() error {
			in := invocation{lane: l, shard: writes[share[0]].Key.Shard}
			for _, i := range share {
				w := &writes[i]
				in.keys = append(in.keys, itemKey(store.RecordClass, w.Key), indexKey(w.Key))
				in.args = append(in.args, w.Key.ID, w.Version, string(w.Value), store.Millis(w.Expires))
				if !w.Quiet {
					in.news.add(w.Key)
				}
			}
			put := in.byHash(putScript)
			f.commands = append(f.commands, put)
			return func() error {
				results, err := put.BoolSlice()
				for n, result := range results {
					written[share[n]] = result
				}
				return err
			}
		},
	})
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, keys []store.Key) error {
	if err := store.Validate(keys); err != nil {
		return err
	}
	return s.run(ctx, errand{
		size:   len(keys),
		shard:  func(i int) uint8 { return keys[i].Shard },
		writes: true,
		board: func(l *lane, f *flight, share []int) func() error {
			in := invocation{lane: l, shard: keys[share[0]].Shard}
			for _, i := range share {
				key := keys[i]
				in.keys = append(in.keys, itemKey(store.RecordClass, key), itemKey(store.TallyClass, key), indexKey(key))
				in.args = append(in.args, key.ID)
				in.news.add(key)
			}
			f.commands = append(f.commands, in.byHash(deleteScript))
			return nil
		},
	})
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, advertiser string, kind store.Kind, after string, limit int) ([]store.Record, error) {
	var records []store.Record
	for more := true; more && len(records) < limit; {
		ids, err := s.nextIDs(ctx, store.Key{Advertiser: advertiser, Kind: kind}, after, limit-len(records))
		if err != nil {
			return nil, err
		}
		keys := make([]store.Key, len(ids))
		for i, id := range ids {
			keys[i], after = store.NewKey(advertiser, kind, id), id
		}
		page, err := s.Get(ctx, keys)
		if err != nil {
			return nil, err
		}
		deleted := func(r store.Record) bool { return r.Version == 0 }
		records, more = append(records, slices.DeleteFunc(page, deleted)...), len(ids) > 0
	}
	return records, nil
}

// nextIDs returns up to limit of the ids that follow after, and at least one if there is any. It
// asks each shard for little more than its share, and stops where the first of those runs out.
func (s *Store) nextIDs(ctx context.Context, table store.Key, after string, limit int) ([]string, error) {
	share := min(limit, limit/store.Shards*3/2+16)
	commands := make([]*goredis.StringSliceCmd, store.Shards)
	for shard := range commands {
		table.Shard = uint8(shard)
		commands[shard] = goredis.NewStringSliceCmd(ctx, "zrange", indexKey(table), "("+after, "+", "bylex", "limit", 0, share)
	}
	if err := read(ctx, s, commands, func(shard int) uint8 { return uint8(shard) }); err != nil {
		return nil, err
	}
	var ids []string
	for _, c := range commands {
		ids = append(ids, c.Val()...)
	}
	slices.Sort(ids)
	for _, c := range commands {
		if some := c.Val(); len(some) == share {
			last, _ := slices.BinarySearch(ids, some[share-1])
			limit = min(limit, last+1)
		}
	}
	return ids[:min(limit, len(ids))], nil
}
