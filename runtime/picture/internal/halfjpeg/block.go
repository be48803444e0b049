package halfjpeg

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// huffman decodes a canonical Huffman code. A symbol's low four bits count the bits of the value that
// follows its code.
type huffman struct {
	short   [1 << shortBits]code // by the next bits; zero where the code is longer
	limit   [17]uint32           // one past the last code of each length
	offset  [17]uint32           // from a code of each length to its place in symbols
	symbols []byte
}

const shortBits = 11

// The symbols that no value follows.
const endOfBlock, sixteenZeros = 0x00, 0xf0

type code struct {
	symbol byte
	length uint8 // of the code and its value together
}

func newHuffman(counts, symbols []byte) (*huffman, bool) {
	if slices.ContainsFunc(symbols, func(s byte) bool { return s&15 == 0 && s != endOfBlock && s != sixteenZeros }) {
		return nil, false
	}
	h := &huffman{symbols: symbols}
	var next, index uint32
	for length := 1; length <= 16; length++ {
		next <<= 1
		h.offset[length], h.limit[length] = index-next, next+uint32(counts[length-1])
		if h.limit[length] > 1<<length {
			return nil, false
		}
		for ; next < h.limit[length]; next, index = next+1, index+1 {
			if spare := shortBits - length; spare >= 0 {
				for rest := range uint32(1) << spare {
					h.short[next<<spare|rest] = newCode(symbols[index], length)
				}
			}
		}
	}
	return h, true
}

func newCode(symbol byte, length int) code { return code{symbol, uint8(length) + symbol&15} }

// long finds a code that short lacks at the top of window, or returns the zero code.
func (h *huffman) long(window uint64) code {
	for length := shortBits + 1; length <= 16; length++ {
		if bits := uint32(window >> (64 - length)); bits < h.limit[length] {
			return newCode(h.symbols[bits+h.offset[length]], length)
		}
	}
	return code{}
}

// value returns the signed number that follows the code at the top of window.
func (c code) value(window uint64) int32 {
	size := c.symbol & 15
	v := int32(window>>((64-c.length)&63)) & (1<<size - 1)
	// A number that starts with a zero bit is negative.
	return v + (v-1<<size>>1)>>31&(1-1<<size)
}

// bitReader holds the bits between two markers.
type bitReader struct {
	data     []byte
	at, size uint // in bits
}

// padding lets a block run past the end of damaged data, to be caught once it has been read.
const padding = 64*4 + 8

// start takes the bits up to the next marker, less the zero that is stuffed after each 0xff.
// It returns the marker, or 0 if there is none, and the data after it.
func (r *bitReader) start(data []byte) (marker byte, rest []byte) {
	r.data = r.data[:0]
	for marker == 0 {
		i := bytes.IndexByte(data, 0xff)
		if i < 0 || i+1 == len(data) {
			break
		}
		r.data = append(r.data, data[:i]...)
		if marker, data = data[i+1], data[i+2:]; marker == 0 {
			r.data = append(r.data, 0xff)
		}
	}
	r.at, r.size = 0, 8*uint(len(r.data))
	r.data = append(r.data, make([]byte, padding)...)
	return marker, data
}

func (r *bitReader) finished() bool { return r.size-r.at < 8 }

// window returns at least 57 bits from a position, at the top of a word.
func window(data []byte, at uint) uint64 {
	return binary.BigEndian.Uint64(data[at/8:at/8+8]) << (at % 8)
}

// places says where in the 4×4 block each of the first coefficients in zigzag order goes. Place 16
// takes those of higher frequency, as all the later ones are.
var places = [...]uint8{0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 16, 13, 10, 7, 16, 16, 16, 11, 14, 16, 16, 16, 16, 16, 15}

// readBlock decodes one block into 4×4 pixels. dc is the component's last DC coefficient.
func (r *bitReader) readBlock(c *component, dc *int32, pixels []byte, stride int) bool {
	data, at := r.data, r.at
	bits := window(data, at)
	next := c.dc.short[bits>>(64-shortBits)]
	if next.length == 0 {
		next = c.dc.long(bits)
	}
	if next.length == 0 || next.symbol > 11 {
		return false
	}
	*dc += next.value(bits)
	at += uint(next.length)

	var block [32]int32
	block[0] = *dc * c.quant[0]
	k, ac, quant := uint(1), c.ac, c.quant
	for ; k < 64; k++ {
		// What is left of the last window is enough to look up a code, while the next one loads.
		next = ac.short[bits<<(next.length&63)>>(64-shortBits)]
		if bits = window(data, at); next.length == 0 {
			if next = ac.long(bits); next.length == 0 {
				return false
			}
		}
		at += uint(next.length)
		if next.symbol == endOfBlock {
			break
		}
		if k += uint(next.symbol >> 4); k < uint(len(places)) {
			block[places[k]&31] = next.value(bits) * quant[k]
		}
	}
	inverseDCT((*[16]int32)(block[:]), pixels, stride)
	r.at = at
	return k <= 64 && at <= r.size
}

// inverseDCT turns the lowest 4×4 frequencies of a block into 4×4 pixels.
func inverseDCT(f *[16]int32, pixels []byte, stride int) {
	for u := range 4 {
		f[u], f[u+4], f[u+8], f[u+12] = inverse4(f[u], f[u+4], f[u+8], f[u+12])
	}
	// Each pass scales by 256·√8, and samples are stored less 128.
	const shift = 19
	level := func(v int32) byte { return byte(min(max((v+257<<(shift-1))>>shift, 0), 255)) }
	for y := range 4 {
		a, b, c, d := inverse4(f[4*y], f[4*y+1], f[4*y+2], f[4*y+3])
		*(*[4]byte)(pixels[y*stride:]) = [4]byte{level(a), level(b), level(c), level(d)}
	}
}

// inverse4 is 256·(f₀ + √2 Σᵤ fᵤ cos((2x+1)uπ/8)) for x from 0 to 3.
func inverse4(f0, f1, f2, f3 int32) (a, b, c, d int32) {
	const cos1, cos3 = 334, 139 // 256·√2·cos(π/8) and 256·√2·cos(3π/8)
	even0, even1 := (f0+f2)<<8, (f0-f2)<<8
	odd0, odd1 := cos1*f1+cos3*f3, cos3*f1-cos1*f3
	return even0 + odd0, even1 + odd1, even1 - odd1, even0 - odd0
}
