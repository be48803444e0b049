package token

import (
	"encoding/binary"
	"math"
	"time"
)

// Decision is all that an event needs to know of the choice that it follows. It travels sealed
// in the decision id, so that choosing writes nothing.
type Decision struct {
	Advertiser string
	Time       time.Time     // to the second
	Window     time.Duration // for which its events are accepted, to the second
	Boot       uint64        // the random id of the process that numbered its parts
	Audience
	Preview bool
	Slots   []Slot
	Bundle  *Bundle // nil for a single creative
}

// Audience is who a decision was made for.
type Audience struct {
	User     User
	Client   uint32 // a hash of the address that asked with a publishable key; otherwise 0
	Holdout  bool
	Fraction uint16 // of users in the holdout at the time, out of Whole
	Bucket   uint8  // of users, for the variance of the uplift
}

// Whole is the Fraction that takes in every user.
const Whole = 10_000

// Slot is a creative on show. A bundle's product without creatives has generation 0.
type Slot struct {
	Number     uint64 // counts up within a boot and the product's shard
	Product    string
	Creative   string
	Generation uint64
	Propensity float64
}

// Bundle is what a bundle has besides its slots.
type Bundle struct {
	Number   uint64 // counts up within a boot and the campaign's shard
	Campaign string
	Model    string // the version, or "fallback"
	Template string
	Slogans  []string
}

const (
	flagHoldout = 1 << iota
	flagPreview
	flagUser
	flagClient
	flagBundle
)

func (d *Decision) append(b []byte) []byte {
	flags := flagIf(d.Holdout, flagHoldout) | flagIf(d.Preview, flagPreview) | flagIf(d.User.Known(), flagUser) |
		flagIf(d.Client != 0, flagClient) | flagIf(d.Bundle != nil, flagBundle)
	b = append(b, flags, d.Bucket, byte(len(d.Slots)))
	b = binary.AppendUvarint(b, uint64(d.Fraction))
	b = binary.AppendUvarint(b, uint64(d.Time.Unix()))
	b = binary.AppendUvarint(b, uint64(d.Window/time.Second))
	b = binary.LittleEndian.AppendUint64(b, d.Boot)
	b = appendText(b, d.Advertiser)
	if flags&flagUser != 0 {
		b = append(b, d.User[:]...)
	}
	if flags&flagClient != 0 {
		b = binary.LittleEndian.AppendUint32(b, d.Client)
	}
	for _, s := range d.Slots {
		b = binary.AppendUvarint(b, s.Number)
		b = appendText(appendText(b, s.Product), s.Creative)
		b = binary.AppendUvarint(b, s.Generation)
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(s.Propensity))
	}
	if bundle := d.Bundle; bundle != nil {
		b = binary.AppendUvarint(b, bundle.Number)
		b = appendText(appendText(appendText(b, bundle.Campaign), bundle.Model), bundle.Template)
		b = append(b, byte(len(bundle.Slogans)))
		for _, slogan := range bundle.Slogans {
			b = appendText(b, slogan)
		}
	}
	return b
}

// parse undoes append, and reports whether the bytes were exactly one decision.
func (d *Decision) parse(b []byte) bool {
	r := reader{data: b, text: string(b)}
	flags := r.byte()
	*d = Decision{Preview: flags&flagPreview != 0}
	d.Holdout = flags&flagHoldout != 0
	d.Bucket = r.byte()
	d.Slots = make([]Slot, r.byte())
	d.Fraction = uint16(r.uvarint())
	d.Time = time.Unix(int64(r.uvarint()), 0)
	d.Window = time.Duration(r.uvarint()) * time.Second
	d.Boot = binary.LittleEndian.Uint64(r.bytes(8))
	d.Advertiser = r.string()
	if flags&flagUser != 0 {
		d.User = User(r.bytes(len(d.User)))
	}
	if flags&flagClient != 0 {
		d.Client = binary.LittleEndian.Uint32(r.bytes(4))
	}
	for i := range d.Slots {
		d.Slots[i] = Slot{
			Number:     r.uvarint(),
			Product:    r.string(),
			Creative:   r.string(),
			Generation: r.uvarint(),
			Propensity: math.Float64frombits(binary.LittleEndian.Uint64(r.bytes(8))),
		}
	}
	if flags&flagBundle != 0 {
		d.Bundle = &Bundle{Number: r.uvarint(), Campaign: r.string(), Model: r.string(), Template: r.string()}
		for range r.byte() {
			d.Bundle.Slogans = append(d.Bundle.Slogans, r.string())
		}
	}
	return !r.short && r.at == len(b) && len(d.Slots) > 0
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// reader yields zeros once it has run short, so that a parser checks only at the end.
type reader struct {
	data  []byte
	text  string // the same bytes, so that all strings share one allocation
	at    int
	short bool
}

func (r *reader) skip(n uint64) bool {
	r.short = r.short || n > uint64(len(r.data)-r.at)
	if !r.short {
		r.at += int(n)
	}
	return !r.short
}

func (r *reader) bytes(n int) []byte {
	if !r.skip(uint64(n)) {
		return make([]byte, n)
	}
	return r.data[r.at-n : r.at]
}

func (r *reader) byte() byte { return r.bytes(1)[0] }

func (r *reader) uvarint() uint64 {
	value, n := binary.Uvarint(r.data[r.at:])
	r.short = r.short || n <= 0
	r.skip(uint64(n))
	return value
}

func (r *reader) string() string {
	n := r.uvarint()
	if !r.skip(n) {
		return ""
	}
	return r.text[r.at-int(n) : r.at]
}
