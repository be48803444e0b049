package conna

// #cgo CFLAGS: -O3
// #cgo noescape scan
// #cgo nocallback scan
// #include "sketch.h"
import "C"

import (
	"math"
	"slices"
	"unsafe"
)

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

const (
	middle = 7.5
	// stretch is the most products that one scan covers, before the floors are raised again.
	stretch = 2048
)

func newSketch(rows []row, dim int) *sketch {
	s := &sketch{products: len(rows), depth: (dim + 7) / 8, kernel: int(C.best_kernel())}
	s.blocks = make([]C.block, (len(rows)+C.LANES-1)/C.LANES)
	s.codes = make([]C.stripe, len(s.blocks)*s.depth)
	s.mean, s.deviation = moments(rows, dim+1)
	for i := len(rows); i%C.LANES != 0; i++ {
		s.blocks[i/C.LANES].bias[i%C.LANES] = C.float(math.Inf(-1))
	}

	z := make([]float32, 8*s.depth)
	for i, r := range rows {
		largest := float32(1e-6)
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
func moments(rows []row, dim int) (mean, deviation []float32) {
	sums, squares, n := make([]float64, dim), make([]float64, dim), 0.0
	for i := 0; i < len(rows); i += 1 + len(rows)/4096 {
		for j, x := range rows[i] {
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

// shortlist holds the products with the best estimates for one query.
type shortlist struct {
	best []Candidate // once full, a heap with the worst on top
	rest float64     // the estimate of Σ exp(logit − shift) over all other products
	// shift is the logit of the mean row, which the estimates leave out of the logits.
	shift float32
}

// search asks, for each query, for the n eligible products with the best estimates. Those in skip are left to
// the caller.
type search struct {
	queries  [][]float32
	n        int
	eligible []bool
	skip     []int
}

// pass is as many of a search's queries as one scan serves.
type pass struct {
	*search
	lists   []shortlist
	weights []C.int8_t
	probes  [C.WAYS]C.probe
}

// shortlists answers searches. They take each stretch of the products in turn, while it is in the nearest
// caches, and do not otherwise affect each other.
func (s *sketch) shortlists(searches ...search) [][]shortlist {
	lists := make([][]shortlist, len(searches))
	var passes []pass
	for i := range searches {
		queries := searches[i].queries
		lists[i] = make([]shortlist, len(queries))
		for j, query := range queries {
			lists[i][j].shift = s.mean.logit(query)
		}
		for first := 0; first < len(queries); first += C.WAYS {
			last := min(first+C.WAYS, len(queries))
			weights, probes := s.probes(queries[first:last])
			passes = append(passes, pass{&searches[i], lists[i][first:last], weights, probes})
		}
	}
	var hits [C.WAYS * stretch]C.hit
	// The first scans are short, since nearly every product clears the first floors.
	for from, to := 0, 0; from < s.products; from = to {
		to = min(from+min(max(from, 4*C.LANES), stretch), s.products)
		for i := range passes {
			p := &passes[i]
			probes := p.probes // C may not be handed memory that holds Go pointers
			found := C.scan(C.int(s.kernel), &s.codes[0], &s.blocks[0], C.int(s.depth), C.int(from), C.int(to),
				(*C.bool)(unsafe.SliceData(p.eligible)), &p.weights[0], &probes[0], &hits[0])
			for _, h := range hits[:found] {
				if !slices.Contains(p.skip, int(h.index)) {
					probes[h.way].floor = C.float(p.lists[h.way].offer(Candidate{int(h.index), float32(h.estimate)}, p.n))
				}
			}
			p.probes = probes
		}
	}
	for _, p := range passes {
		for way := range p.lists {
			p.lists[way].rest += float64(p.probes[way].rest)
		}
	}
	return lists
}

// probes turns queries into 8-bit weights on the codes. A way without a query has a floor that nothing clears.
func (s *sketch) probes(queries [][]float32) ([]C.int8_t, [C.WAYS]C.probe) {
	weights := make([]C.int8_t, C.WAYS*8*s.depth)
	var probes [C.WAYS]C.probe
	for way := range probes {
		probes[way].floor = C.float(math.Inf(1))
	}
	for way, query := range queries {
		step, sum := float32(1e-12), 0.0
		for j, q := range query {
			step = max(step, abs(q*s.deviation[j])/math.MaxInt8)
		}
		for j, q := range query {
			weight := math.RoundToEven(float64(q * s.deviation[j] / step))
			weights[way*8*s.depth+j] = C.int8_t(weight)
			sum += weight
		}
		probes[way] = C.probe{step: C.float(step), offset: C.float(middle * sum), floor: C.float(math.Inf(-1))}
	}
	return weights, probes
}

// offer keeps a candidate if it is among the n best so far, and returns the score that the next must beat.
func (l *shortlist) offer(c Candidate, n int) float32 {
	if len(l.best) < n {
		if l.best = append(l.best, c); len(l.best) < n {
			return float32(math.Inf(-1))
		}
		slices.SortFunc(l.best, func(a, b Candidate) int { return bestFirst(b, a) })
		return l.best[0].Score
	}
	heap, at := l.best, 0
	l.rest += math.Exp(float64(min(c.Score, heap[0].Score)))
	if c.Score <= heap[0].Score {
		return heap[0].Score
	}
	for child := 1; child < n; at, child = child, 2*child+1 {
		if child+1 < n && heap[child+1].Score < heap[child].Score {
			child++
		}
		if c.Score <= heap[child].Score {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = c
	return heap[0].Score
}
