// Package embedded is the store that needs no server: a bbolt file with a redo log in front.
//
// Counting in bbolt alone would rewrite several random pages for each event. So a write changes
// cells in memory (the active layer) and appends the changed bytes to a log, whose one synchronous
// write is shared by all the callers who are waiting. Every few seconds the layer is frozen and
// checkpointed into bbolt in the background, while a new layer and the other log take over.
package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"vitrine/internal/fault"
	"vitrine/server/store"
)

// format is the version of the file and of its logs.
const format = "1"

// lockWait gives a process that is exiting the time to let go of the file.
const lockWait = 500 * time.Millisecond

var (
	metaBucket   = []byte("meta")
	cellBucket   = []byte("cells")  // name → expiry, data
	expiryBucket = []byte("expiry") // expiry, name → nothing

	formatKey     = []byte("format")
	generationKey = []byte("generation") // of the oldest log that is not checkpointed
)

// Store is a store.Store in a local file, which one process holds at a time.
type Store struct {
	db   *bolt.DB
	log  *redoLog
	feed *feed

	wake    chan struct{} // tells the committer that a group is waiting
	closing chan struct{}
	workers sync.WaitGroup

	mu      sync.RWMutex
	active  *layer // takes the writes
	frozen  *layer // is being checkpointed, or is nil
	group   *group // the writers whose changes the next commit covers
	failing bool   // the last commit failed
	closed  bool

	layerSize int // tests lower it
}

var _ store.Store = (*Store)(nil)

// Open opens or creates the store at path, and recovers what a crash left in its logs, which lie
// beside it. It returns a fault.Conflict if another process holds the file.
func Open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, FreelistType: bolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fault.New(fault.Conflict, "", "%s is in use by another process: stop that one, or choose another data folder", path)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	s := &Store{
		db: db, feed: newFeed(), group: newGroup(), layerSize: layerSize,
		wake: make(chan struct{}, 1), closing: make(chan struct{}),
	}
	if err := s.recover(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store %s: %w", path, err), db.Close())
	}
	s.workers.Go(s.commitLoop)
	s.workers.Go(s.sweepLoop)
	return s, nil
}

// recover checkpoints the two generations that the logs may hold.
func (s *Store) recover() (err error) {
	var generation uint64
	if err := s.db.Update(func(tx *bolt.Tx) error {
		generation, err = readMeta(tx)
		return err
	}); err != nil {
		return err
	}
	if s.log, err = openLog(s.db.Path()); err != nil {
		return err
	}
	s.active = newLayer(generation)
	for range s.log.files {
		if err := s.replay(); err != nil {
			return errors.Join(err, s.log.close())
		}
		s.active = newLayer(s.active.generation + 1)
	}
	return nil
}

func (s *Store) replay() error {
	patches, err := s.log.read(s.active.generation)
	if err != nil {
		return err
	}
	if err := s.look(func(v *view) error { return v.redo(patches) }); err != nil {
		return err
	}
	return s.checkpoint(s.active)
}

// readMeta checks the file's format, or sets up a new file, and returns its generation.
func readMeta(tx *bolt.Tx) (uint64, error) {
	if first, _ := tx.Cursor().First(); first == nil {
		if err := initialize(tx); err != nil {
			return 0, err
		}
	}
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return 0, fault.New(fault.Invalid, "", "the file is not a Vitrine store")
	}
	if found := string(meta.Get(formatKey)); found != format {
		return 0, fault.New(fault.Invalid, "", "the file has format %q, and this build reads format %s: use the build that wrote it", found, format)
	}
	return binary.BigEndian.Uint64(meta.Get(generationKey)), nil
}

func initialize(tx *bolt.Tx) error {
	for _, name := range [][]byte{metaBucket, cellBucket, expiryBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	// A random start keeps the logs of a deleted store from passing as this one's.
	return errors.Join(tx.Bucket(metaBucket).Put(formatKey, []byte(format)), putGeneration(tx, rand.Uint64()>>1))
}

func putGeneration(tx *bolt.Tx, generation uint64) error {
	return tx.Bucket(metaBucket).Put(generationKey, binary.BigEndian.AppendUint64(nil, generation))
}

// Close implements store.Store. It leaves everything in the one file; if that fails, the logs stay
// for the next Open.
func (s *Store) Close() error {
	s.mu.Lock()
	closed := s.closed
	s.closed = true
	s.mu.Unlock()
	if closed {
		return nil
	}
	close(s.closing)
	s.workers.Wait()

	err := s.log.flush()
	for _, l := range []*layer{s.frozen, s.active} {
		if l != nil && err == nil {
			err = s.checkpoint(l)
		}
	}
	if err == nil {
		err = s.log.remove()
	}
	return errors.Join(err, s.log.close(), s.db.Close())
}
