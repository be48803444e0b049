// Package redis is the store for production: Redis 7 or Valkey, alone, under Sentinel or as a
// cluster. Every write is a script that can safely run twice, since the client resends after a
// broken connection. keys.go has the layout.
package redis

import (
	"context"
	"errors"
	"fmt"
	"sync"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"vitrine/internal/fault"
	"vitrine/server/store"
)

// format is the version of the keys and their contents.
const format = "1"

// Store is a store.Store in Redis, which any number of replicas share.
type Store struct {
	client goredis.UniversalClient
	lanes  []*lane
}

var _ store.Store = (*Store)(nil)

// silence stops the client from printing to stderr the errors that it also returns.
var silence = sync.OnceFunc(logging.Disable)

// Open connects to the server at a URL, whose forms and options are in docs/storage.md. It returns
// a fault.Invalid for a server that could lose counts, and logs lesser doubts to ctx's logger.
func Open(ctx context.Context, url string) (*Store, error) {
	silence()
	t, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*flightTimeout)
	defer cancel()

	s := &Store{client: t.client}
	if cluster, ok := t.client.(*goredis.ClusterClient); ok {
		for shard := range uint8(store.Shards) {
			s.lanes = append(s.lanes, newLane(cluster, shard, shardKey(shard, "*"), t.replicas))
		}
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, node *goredis.Client) error {
			at := t
			at.host = node.Options().Addr
			return at.check(ctx, node)
		})
	} else {
		s.lanes = []*lane{newLane(t.client, 0, shardsPrefix+"*", t.replicas)}
		err = t.check(ctx, t.client.(*goredis.Client))
	}
	if err == nil {
		err = t.checkFormat(ctx)
	}
	if err == nil {
		return s, nil
	}
	if fault.CodeOf(err) != fault.Invalid {
		err = store.Unavailable(fmt.Sprintf("cannot use Redis at %s", t.host), err)
	}
	return nil, errors.Join(err, s.Close())
}

// Close implements store.Store.
func (s *Store) Close() error {
	for _, l := range s.lanes {
		l.reads.close()
		l.writes.close()
	}
	if err := s.client.Close(); !errors.Is(err, goredis.ErrClosed) {
		return err
	}
	return nil
}

func unavailable(cause error) error { return store.Unavailable("the store is unavailable", cause) }
