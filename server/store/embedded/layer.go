package embedded

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"vitrine/server/store"
)

// cellOverhead is roughly what a cell costs in memory, beyond its name and data.
const cellOverhead = 128

// layer holds the cells that one generation of writes has touched. It hides older layers and the
// file.
type layer struct {
	generation uint64
	cells      map[string]*cell
	changed    []*cell             // in the order of their numbers, from 1
	tables     map[string][]string // names of the records in cells, by all but their ids
	patches    []byte              // the next frame of the log
	logged     int64               // bytes of the log before that frame
	memory     int
}

func newLayer(generation uint64) *layer {
	return &layer{
		generation: generation,
		cells:      map[string]*cell{},
		tables:     map[string][]string{},
		patches:    make([]byte, frameHeader),
	}
}

// size bounds both the layer's memory and the time that it takes to recover.
func (l *layer) size() int { return l.memory + int(l.logged) + len(l.patches) }

// view is the state as one call sees it. Its methods need Store.mu.
type view struct {
	active, frozen *layer
	file           *bolt.Cursor
	now            int64
	scratch        []byte
}

func (s *Store) look(use func(*view) error) error {
	return s.db.View(func(tx *bolt.Tx) error {
		return use(&view{
			active:  s.active,
			frozen:  s.frozen,
			file:    tx.Bucket(cellBucket).Cursor(),
			now:     time.Now().UnixMilli(),
			scratch: make([]byte, 0, 128),
		})
	})
}

// name returns a cell's name, which is good until the next call.
func (v *view) name(class store.Class, key store.Key) []byte {
	v.scratch = appendName(v.scratch[:0], class, key)
	return v.scratch
}

// peek returns a cell for reading, which is absent if it has expired.
func (v *view) peek(name []byte) cell {
	c, ok := v.active.cells[string(name)]
	if !ok {
		below := v.below(name)
		c = &below
	}
	if c.expired(v.now) {
		return cell{}
	}
	return *c
}

// below returns a cell from beneath the active layer, without copying its data.
func (v *view) below(name []byte) cell {
	if v.frozen != nil {
		if c, ok := v.frozen.cells[string(name)]; ok {
			return cell{data: c.data, expires: c.expires}
		}
	}
	if found, value := v.file.Seek(name); bytes.Equal(found, name) {
		return storedCell(value)
	}
	return cell{}
}

func storedCell(value []byte) cell {
	return cell{expires: int64(binary.BigEndian.Uint64(value)), data: value[word:]}
}

// lift returns a cell of the active layer, copying it there if need be.
func (v *view) lift(name []byte) *cell {
	if c, ok := v.active.cells[string(name)]; ok {
		return c
	}
	c := v.below(name)
	c.name, c.data = string(name), bytes.Clone(c.data)
	v.active.cells[c.name] = &c
	v.active.memory += cellOverhead + len(name) + len(c.data)
	if store.Class(name[0]) == store.RecordClass {
		id := cursor(name[1:])
		id.text()
		id.text()
		table := c.name[:len(name)-len(id)]
		v.active.tables[table] = append(v.active.tables[table], c.name)
	}
	return &c
}

// open returns a cell for changing, emptied if it has expired.
func (v *view) open(name []byte) *cell {
	c := v.lift(name)
	if c.expired(v.now) {
		v.replace(c, 0, nil)
	}
	return c
}

func (v *view) replace(c *cell, expires int64, data []byte) {
	if len(data) == 0 {
		expires = 0 // an absent cell has no place in the index of expiries
	}
	c.counters = nil
	v.patch(c, expires, len(data), 0, data)
}

// patch changes a cell and logs the change. Patches hold bytes rather than operations, so a
// generation can be redone over a checkpoint of it that was cut short.
func (v *view) patch(c *cell, expires int64, size, offset int, with []byte) {
	l := v.active
	log := binary.AppendUvarint(l.patches, c.number)
	if c.number == 0 {
		log = appendText(log, c.name)
		l.enlist(c)
	}
	log = binary.AppendUvarint(log, uint64(expires))
	log = binary.AppendUvarint(log, uint64(size))
	log = binary.AppendUvarint(log, uint64(offset))
	l.patches = appendText(log, with)
	l.memory += max(size-len(c.data), 0)
	c.patch(expires, size, offset, with)
}

func (l *layer) enlist(c *cell) {
	l.changed = append(l.changed, c)
	c.number = uint64(len(l.changed))
}

// redo applies logged patches to a new layer.
func (v *view) redo(log cursor) error {
	l := v.active
	for len(log) > 0 {
		number := log.number()
		if number == 0 {
			l.enlist(v.lift(log.text()))
			number = uint64(len(l.changed))
		}
		if number > uint64(len(l.changed)) {
			return fmt.Errorf("the log changes cell %d before naming it", number)
		}
		l.changed[number-1].patch(int64(log.number()), int(log.number()), int(log.number()), log.text())
	}
	return nil
}
