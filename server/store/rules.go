package store

import (
	"context"
	"fmt"
	"time"

	"vitrine/internal/fault"
)

const (
	maxText   = 512
	maxNumber = 1<<53 - 1 // the integers that a Redis script holds exactly
)

// ErrClosed is what a closed store returns.
var ErrClosed = fault.New(fault.Unavailable, "", "the store is closed")

// Unavailable returns a fault.Unavailable with a detail for clients, around a cause for the log,
// which may name hosts and files. It returns nil for no cause.
func Unavailable(detail string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", fault.New(fault.Unavailable, "", "%s", detail), cause)
}

// Interrupted returns the error of a call whose context has ended, or nil if it has not.
func Interrupted(ctx context.Context) error {
	return Unavailable("the store did not answer in time", ctx.Err())
}

// Validator is something that can break the contract's rules.
type Validator interface{ Validate() error }

// Validate returns the first breach of the contract among a call's arguments. A store calls it
// before writing anything, since a write cannot be taken back halfway.
func Validate[T Validator](all []T) error {
	for i := range all {
		if err := all[i].Validate(); err != nil {
			return fmt.Errorf("store: argument %d: %w", i, err)
		}
	}
	return nil
}

// Validate checks that the key can be stored.
func (k Key) Validate() error {
	if size := max(len(k.Advertiser), len(k.Kind), len(k.ID)); size > maxText {
		return fmt.Errorf("a name has %d bytes, above the limit of %d", size, maxText)
	}
	if k.Shard >= Shards {
		return fmt.Errorf("there is no shard %d", k.Shard)
	}
	for _, c := range []byte(k.Kind) {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' {
			return fmt.Errorf("kind %q is not made of lower-case letters, digits and hyphens", k.Kind)
		}
	}
	return nil
}

// Validate checks that the record can be stored.
func (r Record) Validate() error {
	if r.Version < 1 || r.Version > maxNumber {
		return fmt.Errorf("version %d is not between 1 and 2⁵³", r.Version)
	}
	if r.Key != NewKey(r.Key.Advertiser, r.Key.Kind, r.Key.ID) {
		return fmt.Errorf("a record of kind %q is outside the shard of its id", r.Key.Kind)
	}
	return r.Key.Validate()
}

// Validate checks that the item can be loaded.
func (i Item) Validate() error {
	switch i.Class {
	case RecordClass:
		return Record{Key: i.Key, Version: i.Version}.Validate()
	case TallyClass, MarksClass:
		return i.Key.Validate()
	}
	return fmt.Errorf("there is no class %q", i.Class)
}

// Validate checks that the entry can be applied. ValidateEntries also checks what it follows.
func (e Entry) Validate() error {
	if len(e.Increments) == 0 {
		return fmt.Errorf("the entry of mark %d has no increment", e.Mark.Bit)
	}
	if e.Mark.Bit >= MarksPerSet {
		return fmt.Errorf("mark %d is beyond its set", e.Mark.Bit)
	}
	for i := range e.Increments {
		inc := &e.Increments[i]
		if inc.By < 1 || inc.By > maxNumber {
			return fmt.Errorf("an increment of %d is not between 1 and 2⁵³", inc.By)
		}
		if inc.Tally.Shard != e.Shard() {
			return fmt.Errorf("an entry spans shards %d and %d", e.Shard(), inc.Tally.Shard)
		}
		if err := inc.Tally.Validate(); err != nil {
			return err
		}
	}
	return e.MarkSet().Validate()
}

// ValidateEntries is Validate for a call of Add.
func ValidateEntries(entries []Entry) error {
	if err := Validate(entries); err != nil {
		return err
	}
	for i := range entries {
		if entries[i].Follows && (i == 0 || entries[i-1].Shard() != entries[i].Shard()) {
			return fmt.Errorf("store: entry %d follows no entry of its shard", i)
		}
	}
	return nil
}

// Validate checks that the move can be applied.
func (m Move) Validate() error {
	for _, into := range m.Into {
		if into.Tally.Shard != m.Tally.Shard {
			return fmt.Errorf("a move spans shards %d and %d", m.Tally.Shard, into.Tally.Shard)
		}
		if into.Tally == m.Tally && into.Counter == m.Counter {
			return fmt.Errorf("counter %q is moved into itself", m.Counter)
		}
		if err := into.Tally.Validate(); err != nil {
			return err
		}
	}
	return m.Tally.Validate()
}

// Shard returns the shard that the entry is applied in.
func (e *Entry) Shard() uint8 { return e.Increments[0].Tally.Shard }

// MarkSet returns the key of the set that holds the entry's mark.
func (e *Entry) MarkSet() Key { return Key{ID: e.Mark.Set, Shard: e.Shard()} }

// Room returns the most that the counter of a limited increment may hold before the entry, for
// the entry to be counted.
func (e *Entry) Room(limited *Increment) int64 {
	room := limited.Limit
	for i := range e.Increments {
		if inc := &e.Increments[i]; inc.Counter == limited.Counter && inc.Tally == limited.Tally {
			room -= inc.By
		}
	}
	return room
}

// Millis returns an expiry as stores keep it: Unix milliseconds, or 0 for never.
func Millis(expires time.Time) int64 {
	if expires.IsZero() {
		return 0
	}
	return max(expires.UnixMilli(), 1)
}

// Expiry is the inverse of Millis.
func Expiry(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// Later returns the later of two expiries that Millis made.
func Later(a, b int64) int64 {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}
