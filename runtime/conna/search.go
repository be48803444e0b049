package conna

// #cgo noescape scan
// #cgo nocallback scan
// #include "sketch.h"
import "C"

import (
	"math"
	"slices"
	"sync"
	"unsafe"
)

const (
	// stretch is the most products that one scan covers, before the floors are raised again.
	stretch = 1024
	// A large sketch is searched in parts, each of at least this many products.
	partSize, mostParts = 100_000, 4
)

// search asks, for each query, for the n eligible products with the best estimates. Those in skip are left to
// the caller.
type search struct {
	queries  [][]float32
	n        int
	eligible []bool
	skip     []int
}

// shortlists answers searches, with a list for each query. No list depends on what else is searched for.
//
// Several searches take each stretch of the products in turn, while it is in the nearest caches. A lone search
// would wait for memory instead, and suggests idle cores, so its parts are searched at the same time.
func (s *sketch) shortlists(searches ...search) [][]shortlist {
	parts := min(max(s.products/partSize, 1), mostParts)
	bound := func(part int) int { return min((len(s.blocks)*part+parts-1)/parts*C.LANES, s.products) }
	lists, passes := s.begin(searches)
	if len(searches) > 1 {
		for part := range parts {
			s.scan(passes, bound(part), bound(part+1))
		}
		return lists
	}

	others := make([][][]shortlist, parts)
	var helpers sync.WaitGroup
	for part := 1; part < parts; part++ {
		helpers.Go(func() {
			var passes []pass
			others[part], passes = s.begin(searches)
			s.scan(passes, bound(part), bound(part+1))
		})
	}
	s.scan(passes, 0, bound(1))
	helpers.Wait()
	for _, other := range others[1:] {
		for query := range lists[0] {
			lists[0][query].merge(&other[0][query])
		}
	}
	return lists
}

// pass is as many of a search's queries as one scan serves.
type pass struct {
	*search
	lists   []shortlist
	weights []C.int8_t
	probes  *[C.WAYS]C.probe
}

func (s *sketch) begin(searches []search) (lists [][]shortlist, passes []pass) {
	lists = make([][]shortlist, len(searches))
	for i := range searches {
		queries := searches[i].queries
		for _, query := range queries {
			lists[i] = append(lists[i], shortlist{best: make([]estimate, 0, searches[i].n), shift: s.mean.logit(query)})
		}
		for first := 0; first < len(queries); first += C.WAYS {
			last := min(first+C.WAYS, len(queries))
			weights, probes := s.probes(queries[first:last])
			passes = append(passes, pass{&searches[i], lists[i][first:last], weights, &probes})
		}
	}
	return lists, passes
}

// scan takes passes over one part. While they share a stretch, each fetches its share of the next.
func (s *sketch) scan(passes []pass, start, end int) {
	var hits [C.WAYS * stretch]C.hit
	fetch := 0
	if len(passes) > 1 {
		fetch = (s.depth + len(passes) - 1) / len(passes)
	}
	// The first scans are short, since nearly every product clears the first floors.
	for from, to := start, start; from < end; from = to {
		to = min(from+min(max(from-start, 4*C.LANES), stretch), end)
		for i, p := range passes {
			ahead := to/C.LANES*s.depth + i*fetch*(to-from)/C.LANES
			found := C.scan(C.int(s.kernel), &s.codes[0], &s.blocks[0], C.int(s.depth), C.int(from), C.int(to),
				(*C.bool)(unsafe.SliceData(p.eligible)), &p.weights[0], &p.probes[0], &hits[0], C.long(ahead), C.int(fetch))
			for _, h := range hits[:found] {
				list, e := &p.lists[h.way], estimate{Candidate{int(h.index), float32(h.estimate)}, float32(h.mass)}
				switch {
				case h.estimate <= p.probes[h.way].floor:
				case slices.Contains(p.skip, e.Index):
					list.skipped = append(list.skipped, e)
				default:
					list.offer(e)
					p.probes[h.way].floor = C.float(list.floor())
				}
			}
		}
	}
	for _, p := range passes {
		for way := range p.lists {
			var mass float64
			for lane, m := range p.probes[way].mass {
				mass, p.probes[way].mass[lane] = mass+float64(m), 0
			}
			p.lists[way].mass += mass
		}
	}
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
