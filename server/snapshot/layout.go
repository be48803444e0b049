package snapshot

import (
	"runtime"
	"strings"
)

// Among thousands of products, a choice spends more time waiting for memory than working.

// gather moves the texts that a choice reads next to each other.
func (s *Snapshot) gather() {
	texts := []*string{&s.ID, &s.Link}
	for i := range s.Images {
		texts = append(texts, &s.Product.Creatives[i].ID, &s.Images[i])
	}
	parts := make([]string, len(texts))
	for i, text := range texts {
		parts[i] = *text
	}
	all := strings.Join(parts, "")
	s.texts = all
	for _, text := range texts {
		*text, all = all[:len(*text)], all[len(*text):]
	}
}

// warm reads a little of each thing that a choice is about to need, so that the processor waits for
// them all at once.
func (s *Snapshot) warm() {
	const line, few = 64, 4
	sum := s.Product.StartsAt.Nanosecond()
	for i := 0; i < min(len(s.texts), 2*few*line); i += line {
		sum += int(s.texts[i])
	}
	for i := range min(len(s.Active), few) {
		sum += s.Active[i] + int(s.Shares[i]) + len(s.Images[i]) + len(s.Product.Creatives[i].ID)
	}
	runtime.KeepAlive(sum)
}
