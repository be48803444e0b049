// Package store is the contract between the gateway and whatever keeps its state: versioned
// records, tallies of counters that are added to exactly once, and a feed of what changed.
// It knows nothing of ads. The rules live above it, and storetest holds each store to it.
package store

import (
	"context"
	"time"

	"github.com/zeebo/xxh3"
)

// Shards is the number of parts that the state is cut into. A step is atomic within one shard.
// It is part of the stored format.
const Shards = 16

// Kind names a table of records or tallies. It is the program's own word, never a user's text,
// and is made of lower-case letters, digits and hyphens.
type Kind string

// Key names a record or a tally; the two have separate name spaces. Advertiser and ID are users'
// text: any UTF-8, possibly empty, and at most 512 bytes each.
type Key struct {
	Advertiser string
	Kind       Kind
	ID         string
	Shard      uint8
}

// NewKey returns a key in the shard of its advertiser and id, so that everything kept about one
// id lies together, whatever its kind. A record's key is always made so. A tally that sums over
// many ids is instead kept once in every shard, by setting Shard.
func NewKey(advertiser string, kind Kind, id string) Key {
	hash := xxh3.HashStringSeed(id, xxh3.HashString(advertiser))
	return Key{Advertiser: advertiser, Kind: kind, ID: id, Shard: uint8(hash % Shards)}
}

// As returns the key of another kind of thing about the same id.
func (k Key) As(kind Kind) Key {
	k.Kind = kind
	return k
}

// Record is a stored value. An absent record has version 0 and a nil value.
type Record struct {
	Key     Key
	Version int64 // below 2⁵³
	Value   []byte
}

// Write replaces a record, if Version is above the stored one. Writing the version that was read
// plus one is therefore a compare-and-swap, and stamping derived values with the age of their
// source keeps a stale one from overwriting a newer one.
type Write struct {
	Record
	Expires time.Time // zero for never
	Quiet   bool      // keeps the write out of the change feed
}

// Tally is a set of named counters. Names are ASCII, and an absent tally is empty.
type Tally map[string]int64

// Mark is one bit that records that an entry has been counted. Bits are dense within a set, so
// a mark costs little more than its bit. A set lives in the shard of its entry.
type Mark struct {
	Set     string    // any UTF-8, at most 512 bytes
	Bit     uint32    // below MarksPerSet
	Expires time.Time // zero for never; a set lives until the latest time that any mark gave it
}

// MarksPerSet bounds the size of a set of marks.
const MarksPerSet = 1 << 16

// Increment adds to one counter.
type Increment struct {
	Tally   Key
	Counter string
	By      int64     // positive; a counter stays below 2⁵³
	Limit   int64     // if not zero, the most that the counter may reach
	Expires time.Time // of the whole tally, and always the same for it; zero for never
	Quiet   bool      // keeps the increment out of the change feed
	// Spread says that the tally is only ever read as a sum over all shards. The store may then add
	// to its namesake in any shard that the same atomic step reaches.
	Spread bool
}

// Move empties one counter into others of its shard, each of which gains all that it held.
type Move struct {
	Tally   Key
	Counter string
	Into    []Increment // of each, only Tally, Counter and Expires
}

// Entry is a line of the ledger: increments that are applied together, at most once for a mark.
type Entry struct {
	Mark       Mark
	Increments []Increment // at least one, and all in one shard
	// Follows ties the entry to the one before it, which is in the same shard: both are handled in
	// one atomic step, and this one is Capped if that one was.
	Follows bool
}

// Outcome is what became of an entry.
type Outcome uint8

// An entry that is not Counted changes nothing.
const (
	Counted   Outcome = iota
	Duplicate         // its mark was set already
	Capped            // it would take a counter past its limit
)

// Cursor is a place in the change feed. Its content is the store's own; "" is no place.
type Cursor string

// Changes is a stretch of the change feed.
type Changes struct {
	Keys []Key // records and tallies that were written, added to or deleted; may hold more
	Next Cursor
	Gap  bool // the feed does not reach back to the cursor, so anything may have changed
}

// Class tells the three name spaces apart. Its values are part of the stored formats.
type Class byte

// The classes of item.
const (
	RecordClass Class = 'r'
	TallyClass  Class = 't'
	MarksClass  Class = 'm'
)

// Item is a record, a tally or a set of marks, in a form that every store can dump and load.
type Item struct {
	Class   Class
	Key     Key       // of a set of marks, only ID and Shard
	Expires time.Time // zero for never
	Version int64     // of a record
	Value   []byte    // a record's value, or a set's bits, from the high bit of the first byte
	Tally   Tally
}

// Store keeps the gateway's state. It is safe for concurrent use. A write that returned no error
// is durable. One that returned an error may have been applied to some shards, and is safe to
// repeat. A store that cannot be reached or cannot write returns a fault.Unavailable. Nothing
// passed in is kept or read after a call returns, and everything returned is the caller's.
type Store interface {
	// Get returns a record for each key.
	Get(ctx context.Context, keys []Key) ([]Record, error)

	// Put reports for each write whether the record now is as written: false if it lost to
	// another value of the same version or to a later version.
	Put(ctx context.Context, writes []Write) ([]bool, error)

	// Delete removes the record and the tally under each key.
	Delete(ctx context.Context, keys []Key) error

	// List returns up to limit of an advertiser's records of a kind whose ids come after the given
	// one, in byte order. Fewer than limit means that there are no more. Records that expire, and
	// those with an empty id, are not listed.
	List(ctx context.Context, advertiser string, kind Kind, after string, limit int) ([]Record, error)

	// Add applies entries, in order within each shard, and returns an outcome for each. A store
	// that had to send again may report as a Duplicate an entry that this very call counted.
	Add(ctx context.Context, entries []Entry) ([]Outcome, error)

	// Move applies each move atomically, and keeps it out of the change feed. An emptied counter is
	// absent, and moving it again does nothing.
	Move(ctx context.Context, moves []Move) error

	// Tallies returns a tally for each key. Those of one shard are read in the order given.
	Tallies(ctx context.Context, keys []Key) ([]Tally, error)

	// Changes returns, without waiting, everything that changed after a cursor, through any
	// replica. For "" it returns only the present place.
	Changes(ctx context.Context, after Cursor) (Changes, error)

	// Dump visits every item, in no order and perhaps twice, until visit returns an error. Each
	// shard is shown as it was at one moment, however much is written meanwhile, so its marks
	// agree with its tallies.
	Dump(ctx context.Context, visit func(Item) error) error

	// Load stores items in place of any of the same class and key. It is quiet, and meant for a
	// store that nobody is serving from.
	Load(ctx context.Context, items []Item) error

	// Close waits for writes in progress, and releases the store.
	Close() error
}
