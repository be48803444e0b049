// Package history keeps the last products that each user clicked or was said to have visited.
// Users are known only by their keyed hashes.
package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"vitrine/internal/every"
	"vitrine/server/journal"
	"vitrine/server/state"
	"vitrine/server/token"
)

const (
	length    = 50
	retention = 90 * 24 * time.Hour // since the user's last visit; longer than any decision lasts
	maxQueued = 100_000
)

// Visit is a user's interest in a product.
type Visit struct {
	Advertiser string
	User       token.User
	Product    string
	Time       time.Time // of the decision, for a click
}

type record struct {
	Products []string `json:"products,omitempty"` // oldest first
	// Forgotten keeps a late click on an earlier decision from bringing a deleted user back.
	Forgotten time.Time `json:"forgotten,omitzero"`
}

// Histories are all users' histories.
type Histories struct {
	table   state.Table[record]
	journal *journal.Journal

	flushing sync.Mutex
	mu       sync.Mutex
	queued   []Visit
	waiting  map[token.User]int // how many of a user's visits are queued or being written
}

// New returns the histories in a store.
func New(s *state.Store, j *journal.Journal) *Histories {
	table := state.Table[record]{Store: s, Kind: "history", TTL: retention, Quiet: true}
	return &Histories{table: table, journal: j, waiting: map[token.User]int{}}
}

// Read returns a user's history, oldest first, with all that this replica has queued.
func (h *Histories) Read(ctx context.Context, advertiser string, user token.User) ([]string, error) {
	if h.table.Store.Down() {
		return nil, state.ErrDown
	}
	h.mu.Lock()
	waiting := h.waiting[user] > 0
	h.mu.Unlock()
	if waiting {
		if err := h.Flush(context.WithoutCancel(ctx)); err != nil {
			return nil, err
		}
	}
	r, err := h.table.Find(ctx, advertiser, user.String())
	return cmp.Or(r, &record{}).Products, err
}

// Add stores visits, oldest first.
func (h *Histories) Add(ctx context.Context, visits []Visit) error {
	byUser := map[string]map[string][]Visit{}
	for _, v := range visits {
		if byUser[v.Advertiser] == nil {
			byUser[v.Advertiser] = map[string][]Visit{}
		}
		user := v.User.String()
		byUser[v.Advertiser][user] = append(byUser[v.Advertiser][user], v)
	}
	for advertiser, visits := range byUser {
		users := slices.Collect(maps.Keys(visits))
		err := h.table.UpdateAll(ctx, advertiser, users, func(i int, r *record) *record {
			r = cmp.Or(r, &record{})
			for _, v := range visits[users[i]] {
				if v.Time.After(r.Forgotten) {
					r.Products = append(r.Products, v.Product)
				}
			}
			r.Products = r.Products[max(0, len(r.Products)-length):]
			return r
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Queue has a visit stored in a moment, so that counting a click waits for no second write. A
// history is a hint and not a ledger: a crash or an outage may lose what is queued.
func (h *Histories) Queue(v Visit) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.queued) < maxQueued {
		h.queued = append(h.queued, v)
		h.waiting[v.User]++
	}
}

// Flush stores what is queued.
func (h *Histories) Flush(ctx context.Context) error {
	h.flushing.Lock()
	defer h.flushing.Unlock()
	h.mu.Lock()
	visits := h.queued
	h.queued = nil
	h.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	err := h.Add(ctx, visits)

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, v := range visits {
		if h.waiting[v.User]--; h.waiting[v.User] == 0 {
			delete(h.waiting, v.User)
		}
	}
	return err
}

// Run flushes until ctx ends.
func (h *Histories) Run(ctx context.Context) {
	every.Run(ctx, 200*time.Millisecond, "store histories", h.Flush)
}

// Forget empties a user's history, and keeps the user's past bundles out of training.
func (h *Histories) Forget(ctx context.Context, advertiser string, user token.User, now time.Time) error {
	if err := h.journal.Append(journal.Forget{Time: now, Advertiser: advertiser, User: user.String()}); err != nil {
		return err
	}
	return h.table.Set(ctx, advertiser, user.String(), &record{Forgotten: now})
}
