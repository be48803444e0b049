package feed

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/internal/fault"
	"vitrine/internal/table"
)

// maxObject leaves room in one JSON object for the largest image, in base64.
const maxObject = 32 << 20

// lenient leaves it to each row to object to its own text.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// An object is the text of one row, which is valid until the next.
type object struct {
	line int
	text []byte
}

func openJSON(r io.Reader, head []byte) *Feed {
	objects := jsonLayout(head)
	f := &Feed{Content: Products}
	probe := objectReader{form: table.NewForm(telltales...)}
	for o, err := range objects(bytes.NewReader(head)) {
		if err != nil {
			break
		}
		if first := probe.read(o); jsontext.Value(o.text).IsValid(lenient...) {
			f.Content = contentOf(func(column string) bool { return first.Has(column) || column == "creatives" && first.creatives != nil })
			break
		}
	}
	f.records = func(yield func(record, error) bool) {
		reader := objectReader{form: table.NewForm(f.Content.columns()...)}
		for o, err := range objects(r) {
			row := reader.read(o)
			if reader.hasList && !row.Has(productID) {
				row.Fail(productID, "is missing; if this object holds the rows, name their list %s or %s", Products, Counts)
			}
			if !yield(row, err) {
				return
			}
		}
	}
	return f
}

// jsonLayout chooses JSON Lines where it can, since there a row of bad syntax does not end the file.
func jsonLayout(head []byte) func(io.Reader) iter.Seq2[object, error] {
	head = bytes.TrimSpace(head)
	dec := jsontext.NewDecoder(bytes.NewBuffer(head), lenient...)
	isList, err := enterList(dec)
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	if isList || string(bytes.TrimSpace(firstLine)) == "{" || err == nil && dec.InputOffset() > int64(len(firstLine)) {
		return func(r io.Reader) iter.Seq2[object, error] { return jsonValues(r, isList) }
	}
	return jsonLines
}

// enterList reads up to the first row of an array, or of an object's products or counts. If the
// next value is neither, it reads all of it.
func enterList(dec *jsontext.Decoder) (found bool, err error) {
	token, err := dec.ReadToken()
	if err != nil || token.Kind() != '{' {
		return token.Kind() == '[', err
	}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return false, err
		}
		if name := Content(table.Fold(token.String())); (name == Products || name == Counts) && dec.PeekKind() == '[' {
			return enterList(dec)
		}
		if err := dec.SkipValue(); err != nil {
			return false, err
		}
	}
}

func jsonLines(r io.Reader) iter.Seq2[object, error] {
	return func(yield func(object, error) bool) {
		lines, line := bufio.NewScanner(r), 1
		lines.Buffer(make([]byte, 64<<10), maxObject)
		for ; lines.Scan(); line++ {
			if text := bytes.TrimSpace(lines.Bytes()); len(text) > 0 && !yield(object{line, text}, nil) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(object{}, tooLong(line, maxObject))
		} else if err != nil {
			yield(object{}, err)
		}
	}
}

// jsonValues yields the elements of each list in r, or else the values that follow each other in it.
func jsonValues(r io.Reader, inLists bool) iter.Seq2[object, error] {
	return func(yield func(object, error) bool) {
		s := &jsonStream{r: r}
		s.dec = jsontext.NewDecoder(s, lenient...)
		for {
			text, err := s.next(inLists)
			if err != nil {
				if err = s.explain(err); err != nil {
					yield(object{}, err)
				}
				return
			}
			if !yield(object{s.line() - countLines(text), text}, nil) {
				return
			}
		}
	}
}

// A jsonStream is a decoder that knows its line, and does not buffer without bound.
type jsonStream struct {
	r        io.Reader
	dec      *jsontext.Decoder
	lines    int   // line breaks given to dec
	sinceRow int   // bytes given to dec since the last row
	err      error // of r, which dec would pass off as bad syntax
}

func (s *jsonStream) Read(p []byte) (n int, err error) {
	if s.sinceRow > maxObject {
		return 0, io.ErrShortBuffer
	}
	n, s.err = s.r.Read(p[:min(len(p), 4096)]) // line counts what is unread for each row, so keep that short
	s.lines, s.sinceRow = s.lines+countLines(p[:n]), s.sinceRow+n
	return n, s.err
}

func (s *jsonStream) line() int { return 1 + s.lines - countLines(s.dec.UnreadBuffer()) }

func (s *jsonStream) next(inLists bool) (jsontext.Value, error) {
	s.sinceRow = 0
	for inLists && (s.dec.StackDepth() == 0 || s.dec.PeekKind() == ']') {
		for s.dec.StackDepth() > 0 {
			if _, err := s.dec.ReadToken(); err != nil {
				return nil, err
			}
		}
		if found, err := enterList(s.dec); err != nil {
			return nil, err
		} else if !found {
			return nil, fault.New(fault.Invalid, "", "line %d: what follows the list is not another list", s.line())
		}
	}
	return s.dec.ReadValue()
}

// explain returns why the stream ended, or nil if it was whole.
func (s *jsonStream) explain(err error) error {
	syntax, broken := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case s.sinceRow > maxObject:
		return tooLong(s.line(), maxObject)
	case s.err != nil && !errors.Is(s.err, io.EOF):
		return s.err
	case broken:
		unread := s.dec.UnreadBuffer()
		good := min(max(syntax.ByteOffset-s.dec.InputOffset(), 0), int64(len(unread)))
		return fault.New(fault.Invalid, "", "line %d: the JSON is broken: %v", s.line()+countLines(unread[:good]), syntax.Err)
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.Invalid, "", "line %d: the JSON is broken: %v", s.line(), err)
	}
	return err
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

func tooLong(line, limit int) error {
	return fault.New(fault.TooLarge, "", "line %d: a row must be shorter than %d bytes", line, limit)
}
