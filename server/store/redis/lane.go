package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	replicaWait    = 2 * time.Second
	replicaRecheck = time.Second
	redirectPause  = 20 * time.Millisecond
)

// lane is the shards that one script can reach: all of them on a single server, and one in a
// cluster, where a slow or moving shard then holds up no other.
type lane struct {
	client   goredis.UniversalClient
	pattern  string // matches the lane's keys
	snapshot string
	reads    queue
	writes   queue

	fixedReplicas *int // from the URL, or nil to go by what the primary says

	mu        sync.Mutex
	primaries map[string]*replication // by address
}

func newLane(client goredis.UniversalClient, shard uint8, pattern string, replicas *int) *lane {
	l := &lane{
		client: client, pattern: pattern, snapshot: shardKey(shard, snapshotName),
		fixedReplicas: replicas, primaries: map[string]*replication{},
	}
	l.reads.send = func(ctx context.Context, commands []goredis.Cmder) error { return pipeline(ctx, client, commands) }
	l.writes.send = l.write
	return l
}

func pipeline(ctx context.Context, client goredis.Cmdable, commands []goredis.Cmder) error {
	_, err := client.Pipelined(ctx, func(pipe goredis.Pipeliner) error { return pipe.BatchProcess(ctx, commands...) })
	return err
}

func (l *lane) primary(ctx context.Context) (*goredis.Client, error) {
	if cluster, ok := l.client.(*goredis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, l.snapshot)
	}
	return l.client.(*goredis.Client), nil
}

// write sends commands to the primary, and waits for its replicas. It follows a cluster's changes
// itself, because WAIT names no key and must share a connection with the writes.
func (l *lane) write(ctx context.Context, commands []goredis.Cmder) error {
	for {
		primary, err := l.primary(ctx)
		if err != nil {
			return err
		}
		if commands, err = l.attempt(ctx, primary, commands); err == nil {
			return nil
		}
		if goredis.HasErrorPrefix(err, "NOSCRIPT") {
			if err = loadScripts(ctx, primary); err == nil {
				continue
			}
		}
		if cluster, ok := l.client.(*goredis.ClusterClient); ok {
			cluster.ReloadState(ctx)
		}
		if !redirected(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(redirectPause):
		}
	}
}

func redirected(err error) bool {
	_, moved := goredis.IsMovedError(err)
	_, moving := goredis.IsAskError(err)
	return moved || moving || goredis.IsTryAgainError(err)
}

// attempt returns the commands that remain to be done, and why.
func (l *lane) attempt(ctx context.Context, primary *goredis.Client, commands []goredis.Cmder) ([]goredis.Cmder, error) {
	need, err := l.replicas(ctx, primary)
	if err != nil {
		return commands, err
	}
	wait := goredis.NewIntCmd(ctx, "wait", need, replicaWait.Milliseconds())
	sent := commands
	if need > 0 {
		sent = append(slices.Clip(commands), wait)
	}
	err = pipeline(ctx, primary, sent)

	done := len(commands)
	if failed := slices.IndexFunc(commands, func(c goredis.Cmder) bool { return c.Err() != nil }); failed >= 0 {
		done = failed
	}
	if done > 0 && wait.Val() < int64(need) {
		return commands, errors.Join(fmt.Errorf("%d of %d replicas confirmed the write within %v (if one is gone for good, set replicas in the store's URL)",
			wait.Val(), need, replicaWait), wait.Err())
	}
	return commands[done:], err
}

// replication is what a lane knows of a primary's replicas.
type replication struct {
	checked    time.Time
	replicated string // the primary's replication id when it last had a replica, or ""
}

// replicas returns how many replicas must confirm a write. A primary that has lost its replicas
// still needs one, since that is how a deposed primary looks, and what it takes will be dropped.
// A replica that was promoted needs none until it has had one.
func (l *lane) replicas(ctx context.Context, primary *goredis.Client) (int, error) {
	if l.fixedReplicas != nil {
		return *l.fixedReplicas, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.primaries[primary.Options().Addr]
	if known == nil {
		known = &replication{}
		l.primaries[primary.Options().Addr] = known
	}
	if time.Since(known.checked) > replicaRecheck {
		info, err := readInfo(ctx, primary, "replication")
		if err != nil {
			return 0, err
		}
		id, promoted := info["master_replid"], strings.Trim(info["master_replid2"], "0") != ""
		switch {
		case info["role"] == "slave":
			return 1, nil // its refusal of the write sends the client to the new primary
		case info.hasReplica():
			known.replicated = id
		case promoted && id != known.replicated:
			known.replicated = ""
		}
		known.checked = time.Now()
	}
	if known.replicated == "" {
		return 0, nil
	}
	return 1, nil
}
