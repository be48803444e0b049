package conna

// #cgo CFLAGS: -O3
// #include "sketch.h"
import "C"

import "math"

// sketch holds a shelf's vectors at four bits a dimension, an eighth of their size, so that 100,000 products
// stay in the processor's cache. It estimates logits well enough to tell which few deserve an exact one.
//
// Dimension j of product i is about meanⱼ + deviationⱼ · scaleᵢ · (codeᵢⱼ − middle).
type sketch struct {
	products  int
	depth     int // stripes a block
	codes     []C.stripe
	blocks    []C.block
	mean      row
	deviation []float32
	kernel    int
}

const middle = 7.5

// newSketch is done with each row before it asks for the next.
func newSketch(products, dim int, rowOf func(i int) row) *sketch {
	s := &sketch{products: products, depth: (dim + 7) / 8, kernel: int(C.best_kernel())}
	s.blocks = make([]C.block, (products+C.LANES-1)/C.LANES)
	s.codes = make([]C.stripe, len(s.blocks)*s.depth)
	s.mean, s.deviation = moments(products, dim+1, rowOf)
	for i := products; i%C.LANES != 0; i++ {
		s.blocks[i/C.LANES].bias[i%C.LANES] = C.float(math.Inf(-1))
	}

	z := make([]float32, 8*s.depth)
	for i := range products {
		r, largest := rowOf(i), float32(1e-6)
		for j, x := range r.vector() {
			z[j] = (x - s.mean[j]) / s.deviation[j]
			if size := abs(z[j]); size > largest {
				largest = size
			}
		}
		block, lane, perStep := i/C.LANES, i%C.LANES, middle/largest
		s.blocks[block].scale[lane], s.blocks[block].bias[lane] = C.float(largest/middle), C.float(r[dim]-s.mean[dim])
		code := func(z float32) C.uint8_t { return C.uint8_t(z*perStep + middle + 0.5) }
		for stripe := range s.depth {
			z, bytes := z[8*stripe:][:8], &s.codes[block*s.depth+stripe].lanes[lane]
			for j := range bytes {
				bytes[j] = code(z[j]) | code(z[j+4])<<4
			}
		}
	}
	return s
}

// moments estimates the mean and deviation of each dimension from a few thousand rows.
func moments(rows, dim int, rowOf func(i int) row) (mean, deviation []float32) {
	sums, squares, n := make([]float64, dim), make([]float64, dim), 0.0
	for i := 0; i < rows; i += 1 + rows/4096 {
		for j, x := range rowOf(i) {
			sums[j] += float64(x)
			squares[j] += float64(x) * float64(x)
		}
		n++
	}
	mean, deviation = make([]float32, dim), make([]float32, dim)
	for j := range dim {
		m := sums[j] / max(n, 1)
		mean[j], deviation[j] = float32(m), float32(math.Sqrt(max(squares[j]/max(n, 1)-m*m, 1e-8)))
	}
	return mean, deviation
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
