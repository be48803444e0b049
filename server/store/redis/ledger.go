package redis

import (
	"context"
	"fmt"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"vitrine/server/store"
)

// Add implements store.Store.
func (s *Store) Add(ctx context.Context, entries []store.Entry) ([]store.Outcome, error) {
	if err := store.ValidateEntries(entries); err != nil {
		return nil, err
	}
	outcomes := make([]store.Outcome, len(entries))
	return outcomes, s.run(ctx, errand{
		size:   len(entries),
		shard:  func(i int) uint8 { return entries[i].Shard() },
		tied:   func(i int) bool { return entries[i].Follows },
		writes: true,
		board: func(l *lane, f *flight, share []int) func() error {
			if f.posting == nil {
				f.posting = newPosting(l, entries[share[0]].Shard())
			}
			first := f.posting.size
			for _, i := range share {
				f.posting.add(&entries[i])
			}
			return func() error {
				for n, i := range share {
					outcomes[i] = store.Outcome(f.outcomes[first+n])
				}
				return nil
			}
		},
	})
}

// Move implements store.Store.
func (s *Store) Move(ctx context.Context, moves []store.Move) error {
	if err := store.Validate(moves); err != nil {
		return err
	}
	return s.run(ctx, errand{
		size:   len(moves),
		shard:  func(i int) uint8 { return moves[i].Tally.Shard },
		writes: true,
		board: func(l *lane, f *flight, share []int) func() error {
			in := invocation{lane: l, shard: moves[share[0]].Tally.Shard}
			for _, i := range share {
				m := &moves[i]
				in.keys, in.args = append(in.keys, itemKey(store.TallyClass, m.Tally)), append(in.args, m.Counter, len(m.Into))
				for _, into := range m.Into {
					in.keys, in.args = append(in.keys, itemKey(store.TallyClass, into.Tally)), append(in.args, into.Counter, store.Millis(into.Expires))
				}
			}
			f.commands = append(f.commands, in.byHash(moveScript))
			return nil
		},
	})
}

// Tallies implements store.Store.
func (s *Store) Tallies(ctx context.Context, keys []store.Key) ([]store.Tally, error) {
	commands := make([]*goredis.StringSliceCmd, len(keys))
	for i, key := range keys {
		commands[i] = goredis.NewStringSliceCmd(ctx, "hgetall", itemKey(store.TallyClass, key))
	}
	err := read(ctx, s, commands, func(i int) uint8 { return keys[i].Shard })
	tallies := make([]store.Tally, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		tallies[i], err = parseTally(commands[i].Val())
	}
	return tallies, err
}

// parseTally reads names and counts in turn.
func parseTally(fields []string) (store.Tally, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	tally := make(store.Tally, len(fields)/2)
	for i := 1; i < len(fields); i += 2 {
		count, err := strconv.ParseInt(fields[i], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("a tally in Redis is damaged: %w", err)
		}
		tally[fields[i-1]] = count
	}
	return tally, nil
}
