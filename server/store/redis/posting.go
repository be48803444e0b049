package redis

import (
	"encoding/binary"
	"math"
	"strconv"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"vitrine/server/store"
)

// wordsPerGroup keeps a BITFIELD command within the 8,000 arguments that Lua can unpack.
const wordsPerGroup = 1024

// posting gathers the entries of any number of callers for one run of lua/add.lua. Redis has one
// thread for all replicas, so whatever can be done here is: each key, counter and word of marks
// is named once, and increments are summed. The script reads three strings of little-endian
// records, where a number is a float64 and the rest are 32 bits unless marked:
//
//	sets      key, expiry (number), size; then for each word: its id, its offset (text, 8-bit length)
//	entries   word, mask, follows (8 bits), limits, increments; then for each of those: counter, number
//	counters  key, name (text), expiry (number), sum (number)
//
// A key is an index of KEYS, and a counter the position of its record.
type posting struct {
	invocation
	size int // in entries

	entries, counters []byte
	groups            []group
	groupOf           map[groupName]int
	wordOf            map[[2]int]uint32 // by group and offset
	tallyOf           map[store.Key]tallyRef
	counterOf         map[counterName]int // the offset of its record
	terms             []byte
}

// group is the words of one set that a posting touches.
type group struct {
	key     int
	expires int64
	size    int
	words   []byte
}

type groupName struct {
	set         string
	shard, part uint8
}

type tallyRef struct {
	key       int
	announced bool
}

type counterName struct {
	key  int
	name string
}

var (
	little = binary.LittleEndian

	postings = sync.Pool{New: func() any {
		return &posting{
			groupOf:   map[groupName]int{},
			wordOf:    map[[2]int]uint32{},
			tallyOf:   map[store.Key]tallyRef{},
			counterOf: map[counterName]int{},
		}
	}}
)

func newPosting(l *lane, shard uint8) *posting {
	p := postings.Get().(*posting)
	p.lane, p.shard = l, shard
	return p
}

// release recycles a posting whose command has ended.
func (p *posting) release() {
	clear(p.groupOf)
	clear(p.wordOf)
	clear(p.tallyOf)
	clear(p.counterOf)
	p.invocation = invocation{keys: p.keys[:0], news: news{bytes: p.news.bytes[:0]}}
	p.size, p.entries, p.counters, p.groups = 0, p.entries[:0], p.counters[:0], p.groups[:0]
	postings.Put(p)
}

func (p *posting) add(e *store.Entry) {
	// A limit is tested as if the sum so far were in the counter. The script corrects for refusals.
	terms, limits := p.terms[:0], 0
	for i := range e.Increments {
		if inc := &e.Increments[i]; inc.Limit != 0 {
			counter, sum := p.counter(inc)
			terms = appendTerm(terms, counter, float64(e.Room(inc))-number(sum))
			limits++
		}
	}
	for i := range e.Increments {
		inc := &e.Increments[i]
		counter, sum := p.counter(inc)
		appendNumber(sum[:0], number(sum)+float64(inc.By))
		terms = appendTerm(terms, counter, float64(inc.By))
	}

	var follows byte
	if e.Follows {
		follows = 1
	}
	p.entries = little.AppendUint32(p.entries, p.word(e))
	p.entries = append(little.AppendUint32(p.entries, 1<<31>>(e.Mark.Bit%32)), follows)
	p.entries = append(appendInt(appendInt(p.entries, limits), len(e.Increments)), terms...)
	p.terms = terms
	p.size++
}

// word returns the id of the word that holds an entry's mark.
func (p *posting) word(e *store.Entry) uint32 {
	offset, expires := int(e.Mark.Bit/32), store.Millis(e.Mark.Expires)
	name := groupName{e.Mark.Set, e.Shard(), uint8(offset / wordsPerGroup)}
	at, ok := p.groupOf[name]
	if !ok {
		at = len(p.groups)
		p.groupOf[name] = at
		p.groups = append(p.groups, group{key: p.key(store.MarksClass, e.MarkSet()), expires: expires})
	}
	g := &p.groups[at]
	g.expires = store.Later(g.expires, expires)

	id, ok := p.wordOf[[2]int{at, offset}]
	if !ok {
		id = uint32(len(p.wordOf) + 1)
		p.wordOf[[2]int{at, offset}] = id
		text := strconv.Itoa(32 * offset)
		g.words = append(append(little.AppendUint32(g.words, id), byte(len(text))), text...)
		g.size++
	}
	return id
}

// counter returns the position of an increment's counter, and the bytes of its sum.
func (p *posting) counter(inc *store.Increment) (position int, sum []byte) {
	key := inc.Tally
	if inc.Spread {
		key.Shard = p.shard
	}
	tally, ok := p.tallyOf[key]
	if !ok || !inc.Quiet && !tally.announced {
		if !ok {
			tally.key = p.key(store.TallyClass, key)
		}
		if tally.announced = !inc.Quiet; tally.announced {
			p.news.add(key)
		}
		p.tallyOf[key] = tally
	}
	name := counterName{tally.key, inc.Counter}
	at, ok := p.counterOf[name]
	if !ok {
		at = len(p.counters)
		p.counterOf[name] = at
		record := append(appendInt(appendInt(p.counters, tally.key), len(inc.Counter)), inc.Counter...)
		p.counters = appendNumber(appendNumber(record, float64(store.Millis(inc.Expires))), 0)
	}
	return at + 1, p.counters[at+4+4+len(inc.Counter)+8:]
}

// key declares a key, and returns its index in KEYS.
func (p *posting) key(class store.Class, key store.Key) int {
	p.keys = append(p.keys, itemKey(class, key))
	return commonKeys + len(p.keys)
}

func (p *posting) command() *goredis.Cmd {
	var sets []byte
	for _, g := range p.groups {
		sets = append(appendInt(appendNumber(appendInt(sets, g.key), float64(g.expires)), g.size), g.words...)
	}
	p.args = []any{sets, p.entries, p.counters}
	return p.byHash(addScript)
}

func appendInt(to []byte, n int) []byte { return little.AppendUint32(to, uint32(n)) }

func appendNumber(to []byte, n float64) []byte { return little.AppendUint64(to, math.Float64bits(n)) }

func number(from []byte) float64 { return math.Float64frombits(little.Uint64(from)) }

func appendTerm(to []byte, counter int, n float64) []byte {
	return appendNumber(appendInt(to, counter), n)
}
