package picture

import (
	"encoding/binary"
	"math"
	"slices"
)

// plane is a grid of bytes. Its width counts bytes, so it may hold interleaved channels.
type plane struct {
	pix                   []byte
	stride, width, height int
}

// resize returns each of the plane's channels as Side rows of Side bytes. The filter is a triangle
// that widens with the reduction, so fine patterns do not alias.
func (p plane) resize(channels int) []*[Side * Side]byte {
	columns := p.resizeColumns()
	resized := make([]*[Side * Side]byte, channels)
	for c := range resized {
		channel := plane{columns[c*Side:], channels * Side, Side, p.width / channels}
		resized[c] = (*[Side * Side]byte)(channel.resizeColumns())
	}
	return resized
}

// resizeColumns brings every column to Side bytes, and returns the columns as rows. Transposing lets
// one routine serve both directions, and working down columns lets it take eight at a time: a word
// holds four 16-bit sums, which cannot overflow since the weights add up to 256.
func (p plane) resizeColumns() []byte {
	const lanes, half = 0x00ff00ff00ff00ff, 0x0080008000800080
	width := (p.width + 7) &^ 7
	if short := (p.height-1)*p.stride + width - len(p.pix); short > 0 {
		p.pix = slices.Grow(p.pix, short)[:len(p.pix)+short]
	}
	dst := make([]byte, width*Side)
	var weights []uint64
	for y := range Side {
		var top int
		top, weights = triangle(weights[:0], y, p.height)
		for x := 0; x < width; x += 8 {
			even, odd, at := uint64(half), uint64(half), top*p.stride+x
			for _, weight := range weights {
				eight := binary.LittleEndian.Uint64(p.pix[at : at+8])
				even += eight & lanes * weight
				odd += eight >> 8 & lanes * weight
				at += p.stride
			}
			out := (*[7*Side + 1]byte)(dst[x*Side+y:])
			out[0*Side], out[1*Side] = byte(even>>8), byte(odd>>8)
			out[2*Side], out[3*Side] = byte(even>>24), byte(odd>>24)
			out[4*Side], out[5*Side] = byte(even>>40), byte(odd>>40)
			out[6*Side], out[7*Side] = byte(even>>56), byte(odd>>56)
		}
	}
	return dst
}

// triangle appends the weights that make output y from n inputs, and returns the first input's index.
func triangle(weights []uint64, y, n int) (int, []uint64) {
	scale := float64(n) / Side
	centre, radius := (float64(y)+0.5)*scale-0.5, max(scale, 1)
	first, last := max(int(math.Floor(centre-radius))+1, 0), min(int(math.Ceil(centre+radius))-1, n-1)
	height := func(i int) float64 { return radius - math.Abs(float64(i)-centre) }
	var total, sum float64
	for i := first; i <= last; i++ {
		total += height(i)
	}
	// Rounding the running sum, and not each weight, makes them add up to exactly 256.
	var given uint64
	for i := first; i <= last; i++ {
		sum += height(i)
		weight := uint64(256*sum/total+0.5) - given
		weights, given = append(weights, weight), given+weight
	}
	return first, weights
}
