package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"vitrine/internal/fault"
	"vitrine/server/store"
)

const (
	// snapshotLease is how long a snapshot outlives the last page that was read from it.
	snapshotLease = 5 * time.Minute
	dumpPage      = 256
)

// Dump implements store.Store. While a lane's snapshot key exists, every script copies a key into
// it before first changing that key. So a scan that prefers those copies sees the lane as it was
// when the snapshot began, without ever holding Redis up. Outside a cluster that is all shards at
// one moment. A failover, a moving shard or a second dump makes it fail.
func (s *Store) Dump(ctx context.Context, visit func(store.Item) error) error {
	for shard, l := range s.lanes {
		primary, err := l.primary(ctx)
		if err != nil {
			return unavailable(err)
		}
		// A scan's cursor means nothing to another server, so the dump keeps to one connection.
		d := dump{lane: l, shard: uint8(shard), conn: primary.Conn(), owner: rand.Text(), visit: visit}
		if err := errors.Join(d.run(ctx), d.conn.Close()); err != nil {
			return err
		}
	}
	return nil
}

type dump struct {
	lane  *lane
	shard uint8
	conn  *goredis.Conn
	owner string
	visit func(store.Item) error
}

func (d *dump) run(ctx context.Context) error {
	snapshot := d.lane.snapshot
	if _, err := d.conn.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
		tx.Unlink(ctx, snapshot)
		tx.HSet(ctx, snapshot, "owner", d.owner)
		tx.Expire(ctx, snapshot, snapshotLease)
		return nil
	}); err != nil {
		return unavailable(err)
	}
	defer d.end(context.WithoutCancel(ctx))

	// The second scan finds the keys that were deleted before the first came to them.
	for _, scan := range []func(cursor uint64) *goredis.ScanCmd{
		func(cursor uint64) *goredis.ScanCmd { return d.conn.Scan(ctx, cursor, d.lane.pattern, dumpPage) },
		func(cursor uint64) *goredis.ScanCmd { return d.conn.HScan(ctx, snapshot, cursor, "", dumpPage) },
	} {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			page := scan(cursor)
			names, next, err := page.Result()
			if err != nil {
				return unavailable(err)
			}
			if page.Name() == "hscan" {
				names = fieldNames(names)
			}
			if err := d.page(ctx, names); err != nil {
				return err
			}
			cursor = next
		}
	}
	return nil
}

func fieldNames(fields []string) (names []string) {
	for i := 0; i < len(fields); i += 2 {
		names = append(names, fields[i])
	}
	return names
}

// end drops the snapshot if it is still this dump's. Failing that, the lease does.
func (d *dump) end(ctx context.Context) {
	if d.conn.HGet(ctx, d.lane.snapshot, "owner").Val() == d.owner {
		d.conn.Unlink(ctx, d.lane.snapshot)
	}
}

func (d *dump) page(ctx context.Context, names []string) error {
	in := invocation{lane: d.lane, shard: d.shard, args: []any{d.owner, int(snapshotLease.Seconds())}}
	var items []store.Item
	for _, name := range names {
		if class, key, ok := parseItemKey(name); ok {
			in.keys, items = append(in.keys, name), append(items, store.Item{Class: class, Key: key})
		}
	}
	// A cluster refuses to look for an absent key in a slot that is moving, where a scan misses keys.
	in.keys = append(in.keys, shardKey(d.shard, "#absent"))
	command := in.bySource(dumpScript)
	if err := d.conn.Process(ctx, command); errors.Is(err, goredis.Nil) {
		return fault.New(fault.Conflict, "", "another backup of the store has begun, or this one stalled for %v", snapshotLease)
	}
	images, err := command.Slice()
	if err != nil {
		return unavailable(err)
	}
	for i, item := range items {
		image := images[i].([]any)
		if len(image) == 0 {
			continue
		}
		if err := fill(&item, image); err != nil {
			return err
		}
		if err := d.visit(item); err != nil {
			return err
		}
	}
	return nil
}

// fill completes an item from its image: its expiry (-1 for never) and its content.
func fill(item *store.Item, image []any) (err error) {
	item.Expires = store.Expiry(max(image[0].(int64), 0))
	var content []string
	for _, text := range image[1].([]any) {
		content = append(content, text.(string))
	}
	switch item.Class {
	case store.RecordClass:
		var record store.Record
		record, err = parseRecord(item.Key, content)
		item.Version, item.Value = record.Version, record.Value
	case store.TallyClass:
		item.Tally, err = parseTally(content)
	case store.MarksClass:
		item.Value = []byte(content[0])
	}
	return err
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, items []store.Item) error {
	if err := store.Validate(items); err != nil {
		return err
	}
	return s.run(ctx, errand{
		size:   len(items),
		shard:  func(i int) uint8 { return items[i].Key.Shard },
		writes: true,
		board: func(l *lane, f *flight, share []int) func() error {
			in := invocation{lane: l, shard: items[share[0]].Key.Shard}
			for _, i := range share {
				item := &items[i]
				content := contentOf(item)
				in.keys = append(in.keys, itemKey(item.Class, item.Key), indexKey(item.Key))
				in.args = append(append(in.args, string(item.Class), store.Millis(item.Expires), len(content)), content...)
			}
			f.commands = append(f.commands, in.byHash(loadScript))
			return nil
		},
	})
}

func contentOf(item *store.Item) (content []any) {
	switch item.Class {
	case store.RecordClass:
		return []any{item.Key.ID, item.Version, string(item.Value)}
	case store.MarksClass:
		return []any{string(item.Value)}
	}
	for name, count := range item.Tally {
		content = append(content, name, count)
	}
	return content
}
