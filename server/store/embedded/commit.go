package embedded

import (
	"context"
	"time"

	"vitrine/server/store"
)

const (
	// A layer is checkpointed when it reaches this size or age.
	layerSize = 32 << 20
	layerAge  = 5 * time.Second
)

// group is the writers who wait for one commit.
type group struct {
	done chan struct{}
	err  error
}

func newGroup() *group { return &group{done: make(chan struct{})} }

// read runs use on the present state.
func (s *Store) read(ctx context.Context, use func(*view)) error {
	if err := store.Interrupted(ctx); err != nil {
		return err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return store.ErrClosed
	}
	return s.look(func(v *view) error { use(v); return nil })
}

// readEach runs use for each of n things, and lets writers in now and then.
func (s *Store) readEach(ctx context.Context, n int, use func(v *view, i int)) (err error) {
	for from := 0; from < n && err == nil; from += cellsPerStep {
		err = s.read(ctx, func(v *view) {
			for i := from; i < min(from+cellsPerStep, n); i++ {
				use(v, i)
			}
		})
	}
	return err
}

// write runs change atomically, and returns once it and everything before it is durable. That
// holds for a change that did nothing, too: it may have seen a mark that was not yet on disk.
func (s *Store) write(ctx context.Context, change func(*view)) error {
	for ctx.Err() == nil {
		g, applied, err := s.join(change)
		if err != nil {
			return err
		}
		select {
		case s.wake <- struct{}{}:
		default:
		}
		select {
		case <-g.done:
			if applied || g.err != nil {
				return g.err
			}
		case <-ctx.Done():
		}
	}
	return store.Interrupted(ctx)
}

// join returns the next group, and applies change unless memory is too far ahead of the disk.
func (s *Store) join(change func(*view)) (g *group, applied bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, false, store.ErrClosed
	case s.failing || s.active.size() >= s.layerSize:
		return s.group, false, nil
	}
	return s.group, true, s.look(func(v *view) error { change(v); return nil })
}

// committer is the state of the one goroutine that writes the log.
type committer struct {
	*Store
	checkpointed chan error // nil unless a checkpoint is running
}

// commitLoop commits as soon as anyone waits. Those who arrive meanwhile form the next group.
func (s *Store) commitLoop() {
	c := committer{Store: s}
	aged := time.NewTicker(layerAge)
	defer aged.Stop()
	for {
		select {
		case <-s.wake:
			c.commit(false)
		case <-aged.C:
			c.commit(true)
		case err := <-c.checkpointed:
			c.thaw(err)
		case <-s.closing:
			c.commit(false)
			if c.checkpointed != nil {
				c.thaw(<-c.checkpointed)
			}
			return
		}
	}
}

func (c *committer) commit(aged bool) {
	c.mu.Lock()
	g := c.group
	c.group = newGroup()
	c.log.queue(c.active)
	full := c.active.size() >= c.layerSize
	due := full || aged && len(c.active.cells) > 0
	if due && c.frozen == nil {
		c.frozen, c.active = c.active, newLayer(c.active.generation+1)
		full = false
	}
	failed := c.failing
	c.mu.Unlock()

	err := c.log.flush()
	if err == nil && c.frozen != nil && c.checkpointed == nil && (due || aged || failed) {
		result, frozen := make(chan error, 1), c.frozen
		go func() { result <- c.checkpoint(frozen) }()
		c.checkpointed = result
	}
	if err == nil && full { // writers have outrun the checkpoint, or it keeps failing
		err = <-c.checkpointed
		c.thaw(err)
	}
	if failed != (err != nil) {
		c.mu.Lock()
		c.failing = err != nil
		c.mu.Unlock()
	}
	g.err = unwritable(err)
	close(g.done)
}

// thaw ends a checkpoint. After a failure the layer stays frozen, safe in its log, for another try.
func (c *committer) thaw(err error) {
	c.checkpointed = nil
	if err == nil {
		c.mu.Lock()
		c.frozen = nil
		c.mu.Unlock()
	}
}

func unwritable(err error) error { return store.Unavailable("the store cannot write to its disk", err) }
