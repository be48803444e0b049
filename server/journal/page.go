package journal

import (
	"fmt"
	"sync"

	"vitrine/internal/fault"
)

var errUnwritable = fault.New(fault.Unavailable, "", "the journal cannot be written")

var buffers = sync.Pool{New: func() any { return new(line) }}

// Page is the staged records of any number of callers, who then share one system call.
type Page struct {
	journal *Journal
	lines   *line // nil once written
	err     error
}

// Append is Stage and Write.
func (j *Journal) Append(records ...Record) error { return j.Stage(records...).Write() }

// Stage adds records to the page that is being filled. The caller must Write it.
func (j *Journal) Stage(records ...Record) *Page {
	if len(records) == 0 {
		return nil
	}
	own := buffers.Get().(*line)
	*own = append((*own)[:0], '\n')
	for _, record := range records {
		start := len(*own)
		if *own = record.appendTo(*own); len(*own)-start > maxLine {
			return &Page{journal: j, err: fault.New(fault.TooLarge, "", "a record of the journal must be under %d bytes", maxLine)}
		}
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.page == nil {
		j.page = &Page{journal: j, lines: own}
	} else {
		*j.page.lines = append(*j.page.lines, (*own)[1:]...)
		buffers.Put(own)
	}
	return j.page
}

// Write hands the page to the operating system, unless another caller has. Its records then outlive
// the process, and a power cut about a second later. If it fails, with an Unavailable fault, some may
// have been written; appending them again is harmless.
func (p *Page) Write() error {
	if p == nil {
		return nil
	}
	j := p.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if p.lines != nil {
		if err := j.write(*p.lines); err != nil {
			p.err = fmt.Errorf("%w: %w", errUnwritable, err)
		}
		buffers.Put(p.lines)
		p.lines, j.page = nil, nil
	}
	return p.err
}
