package conna

import (
	"encoding/binary"
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"vitrine/runtime/conna/internal/vocab"
	"vitrine/runtime/model"
)

// row is an object's vector, followed by its bias.
type row []float32

func (r row) vector() []float32 { return r[:len(r)-1] }

// logit is query·vector + bias.
func (r row) logit(query []float32) float32 {
	return blas32.Implementation().Sdot(len(query), r, 1, query, 1) + r[len(query)]
}

// add adds weight·other to the row.
func (r row) add(weight float32, other row) {
	blas32.Implementation().Saxpy(len(r), weight, other, 1, r, 1)
}

type table struct {
	values []float32
	width  int
}

func (t table) row(i int32) row { return t.values[int(i)*t.width:][:t.width:t.width] }

// The rows of the table of types.
const (
	userType = iota
	itemType
	sloganType
	templateType
	types
)

// tables holds the learnt vectors. In tables.f32 they follow one another in this order, little-endian.
type tables struct {
	types, users, items, slogans, templates, words, features table
}

func readTables(folder *model.Folder, v *vocab.Vocabulary, dim int) (tables, error) {
	var t tables
	data, err := folder.File("tables.f32")
	if err != nil {
		return t, err
	}
	for _, part := range []struct {
		table *table
		rows  int
	}{
		{&t.types, types}, {&t.users, v.Users.Rows()}, {&t.items, v.Items.Rows()}, {&t.slogans, v.Slogans.Rows()},
		{&t.templates, v.Templates.Rows()}, {&t.words, v.Words.Rows()}, {&t.features, len(v.Mean)},
	} {
		n := part.rows * (dim + 1)
		if dim < 1 || 4*n > len(data) {
			return t, model.Broken("tables.f32 is too short for the vocabulary")
		}
		*part.table = table{make([]float32, n), dim + 1}
		for i := range n {
			part.table.values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		}
		data = data[4*n:]
	}
	return t, nil
}

// place returns an object's row: the one learnt for its id, or else the unknown object's, moved by
// Σ words / √(their number) + Σ zⱼ·featureⱼ. The latter is made in room, if that is large enough.
func (m *Model) place(room row, t table, ids vocab.List, item Item) row {
	known := ids.Row(item.ID)
	if known != vocab.Unknown {
		return t.row(known)
	}
	room = append(room[:0], t.row(vocab.Unknown)...)
	words := m.vocabulary.WordRows(item)
	for _, word := range words {
		room.add(float32(1/math.Sqrt(float64(len(words)))), m.tables.words.row(word))
	}
	for j, z := range m.vocabulary.Features(item) {
		room.add(z, m.tables.features.row(int32(j)))
	}
	return room
}
