package snapshot

import (
	"sync"

	"vitrine/server/state"
)

// backlog is the products that wait to be refolded.
type backlog struct {
	mu      sync.Mutex
	waiting map[state.Name]need
}

// need is what else is known of a waiting product.
type need uint8

const (
	saving need = 1 << iota // its posterior is to be saved too
	aged                    // its snapshot is known to be stale, and no load has begun since
)

func (b *backlog) add(n need, names ...state.Name) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range names {
		if has, waits := b.waiting[name]; !waits || has&n != n {
			b.waiting[name] = has | n
		}
	}
}

// age adds a product if the cache holds it. A busy product's changes then cost one lookup each.
func (b *backlog) age(name state.Name, cache *state.Cache[*Snapshot]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if has := b.waiting[name]; has&aged == 0 && cache.Age(name) {
		b.waiting[name] = has | aged
	}
}

// loading must be called before a product's counts are read.
func (b *backlog) loading(name state.Name) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if has := b.waiting[name]; has&aged != 0 {
		b.waiting[name] = has &^ aged
	}
}

// take removes up to so many products, from a random place so that all get their turn.
func (b *backlog) take(most int) (names []state.Name, needs []need) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, has := range b.waiting {
		if len(names) == most {
			break
		}
		names, needs = append(names, name), append(needs, has)
		delete(b.waiting, name)
	}
	return names, needs
}
