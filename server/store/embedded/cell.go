package embedded

import (
	"bytes"
	"encoding/binary"
	"iter"

	"vitrine/server/store"
)

// cell is a record, a tally or a set of marks, as the bytes that are stored:
//
//	record  version (8 bytes), value
//	tally   for each counter: length of its name (varint), name, count (8 bytes)
//	marks   bits, from the high bit of the first byte
type cell struct {
	data    []byte // empty if the cell is absent
	expires int64  // see store.Millis

	name     string         // set once the cell is in a layer
	number   uint64         // stands for the name in the log; 0 until the cell is changed
	counters map[string]int // where each count is, in a large tally
	fedUntil uint64         // the place in the feed just after the cell's last mention
}

// word is the size of a version, a count and an expiry.
const word = 8

// largeTally is the size in bytes from which an index beats a scan.
const largeTally = 512

// appendName appends a cell's name. A table's records sort by id, for List. An id's tallies lie
// together instead, so that an event and a product's load touch one page.
func appendName(name []byte, class store.Class, key store.Key) []byte {
	name = appendText(append(name, byte(class)), key.Advertiser)
	if class == store.RecordClass {
		return append(appendText(name, key.Kind), key.ID...)
	}
	return append(append(appendText(name, key.ID), key.Shard), key.Kind...)
}

func parseName(name []byte) (store.Class, store.Key) {
	class, rest := store.Class(name[0]), cursor(name[1:])
	advertiser, second := string(rest.text()), string(rest.text())
	if class == store.RecordClass {
		return class, store.NewKey(advertiser, store.Kind(second), string(rest))
	}
	return class, store.Key{Advertiser: advertiser, ID: second, Shard: rest[0], Kind: store.Kind(rest[1:])}
}

func (c *cell) expired(now int64) bool { return c.expires != 0 && c.expires <= now }

// patch resizes the cell, filling with zeros, and overwrites it from an offset.
func (c *cell) patch(expires int64, size, offset int, with []byte) {
	if size <= len(c.data) {
		c.data = c.data[:size]
	} else {
		c.data = append(c.data, make([]byte, size-len(c.data))...)
	}
	copy(c.data[offset:], with)
	c.expires = expires
}

func (c *cell) integer(offset int) int64 { return int64(binary.BigEndian.Uint64(c.data[offset:])) }

func appendInteger(to []byte, n int64) []byte { return binary.BigEndian.AppendUint64(to, uint64(n)) }

func (c *cell) version() int64 {
	if len(c.data) == 0 {
		return 0
	}
	return c.integer(0)
}

func (c *cell) record(key store.Key) store.Record {
	if len(c.data) == 0 {
		return store.Record{Key: key}
	}
	return store.Record{Key: key, Version: c.version(), Value: bytes.Clone(c.data[word:])}
}

// counts yields each counter's name and the offset of its count.
func (c *cell) counts() iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		for rest := cursor(c.data); len(rest) > 0; rest = rest[word:] {
			if name := rest.text(); !yield(name, len(c.data)-len(rest)) {
				return
			}
		}
	}
}

// find returns a counter's count and its offset, or zeros.
func (c *cell) find(counter string) (count int64, offset int) {
	if len(c.data) < largeTally {
		for name, at := range c.counts() {
			if string(name) == counter {
				return c.integer(at), at
			}
		}
		return 0, 0
	}
	if c.counters == nil {
		c.counters = map[string]int{}
		for name, at := range c.counts() {
			c.counters[string(name)] = at
		}
	}
	if at, ok := c.counters[counter]; ok {
		return c.integer(at), at
	}
	return 0, 0
}

func (c *cell) tally() store.Tally {
	if len(c.data) == 0 {
		return nil
	}
	tally := store.Tally{}
	for name, at := range c.counts() {
		tally[string(name)] = c.integer(at)
	}
	return tally
}

func appendText[T ~string | []byte](to []byte, text T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

// cursor reads back varints and texts, from bytes that this package wrote.
type cursor []byte

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(*c)
	*c = (*c)[size:]
	return n
}

func (c *cursor) text() []byte {
	size := c.number()
	text := (*c)[:size]
	*c = (*c)[size:]
	return text
}
