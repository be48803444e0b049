package feed

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"unicode/utf8"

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
			if !yield(reader.read(o), err) {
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
	if isList || err == nil && bytes.ContainsRune(head[:dec.InputOffset()], '\n') {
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
		source := &meter{r: r}
		dec := jsontext.NewDecoder(source, lenient...)
		line := func() int { return 1 + source.lines - countLines(dec.UnreadBuffer()) }
		for {
			source.sinceRow = 0
			text, err := nextValue(dec, inLists)
			if err == nil {
				if !yield(object{line() - countLines(text), text}, nil) {
					return
				}
				continue
			}
			if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				unread := dec.UnreadBuffer()
				good := min(max(syntax.ByteOffset-dec.InputOffset(), 0), int64(len(unread)))
				err = fault.New(fault.Invalid, "", "line %d: the JSON is broken: %v", line()+countLines(unread[:good]), syntax.Err)
			} else if errors.Is(err, errNoList) {
				err = fault.New(fault.Invalid, "", "line %d: a value after the list is not another list", line())
			} else if errors.Is(err, errOverrun) {
				err = tooLong(line(), maxObject)
			}
			if !errors.Is(err, io.EOF) {
				yield(object{}, err)
			}
			return
		}
	}
}

var (
	errNoList  = errors.New("not a list")
	errOverrun = errors.New("too much for one row")
)

func nextValue(dec *jsontext.Decoder, inLists bool) (jsontext.Value, error) {
	for inLists && (dec.StackDepth() == 0 || dec.PeekKind() == ']') {
		for dec.StackDepth() > 0 {
			if _, err := dec.ReadToken(); err != nil {
				return nil, err
			}
		}
		if found, err := enterList(dec); err != nil {
			return nil, err
		} else if !found {
			return nil, errNoList
		}
	}
	return dec.ReadValue()
}

// A meter counts the lines that a decoder takes, and stops it from buffering without bound.
type meter struct {
	r        io.Reader
	lines    int
	sinceRow int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.sinceRow > maxObject {
		return 0, errOverrun
	}
	n, err := m.r.Read(p[:min(len(p), 4096)]) // the unread lines are counted anew for each row
	m.lines, m.sinceRow = m.lines+countLines(p[:n]), m.sinceRow+n
	return n, err
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

func tooLong(line, limit int) error {
	return fault.New(fault.TooLarge, "", "line %d: a row must be shorter than %d bytes", line, limit)
}

// An objectReader makes records of objects.
type objectReader struct {
	form *table.Form
	text bytes.Buffer
	dec  jsontext.Decoder
	name []byte
}

func (o *objectReader) read(object object) record {
	r := record{Row: o.form.Start(object.line)}
	o.text = *bytes.NewBuffer(object.text)
	o.dec.Reset(&o.text, lenient...)
	if !utf8.Valid(object.text) {
		r.Fail("", "the row is not UTF-8; save the file as UTF-8")
	}
	if o.dec.PeekKind() != '{' {
		r.Fail("", "the row is not a JSON object")
		return r
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](o.members(&r)); ok {
		r.Fail("", "the JSON is broken: %v", syntax.Err)
	} else if rest := object.text[o.dec.InputOffset():]; len(rest) > 0 && string(rest) != "," {
		r.Fail("", "the line goes on after its object")
	}
	return r
}

func (o *objectReader) members(r *record) error {
	_, err := o.dec.ReadToken()
	for err == nil && o.dec.PeekKind() != '}' {
		var quoted jsontext.Value
		if quoted, err = o.dec.ReadValue(); err != nil {
			return err
		}
		o.name, _ = jsontext.AppendUnquote(o.name[:0], quoted) // it is a string, and its UTF-8 was checked
		switch {
		case bytes.EqualFold(o.name, []byte("creatives")):
			quoted, err = o.dec.ReadValue()
			r.creatives = quoted.Clone()
		case o.form.Wants(o.name):
			err = o.values(r)
		default:
			err = o.dec.SkipValue()
		}
	}
	if err == nil {
		_, err = o.dec.ReadToken()
	}
	return err
}

// values sets the current member's value, or each in its array.
func (o *objectReader) values(r *record) error {
	for {
		token, err := o.dec.ReadToken()
		if err != nil {
			return err
		}
		switch token.Kind() {
		case '"', 't', 'f':
			o.form.Set(o.name, token.String())
		case '0':
			o.form.SetNumber(o.name, token.String())
		case '{':
			r.Fail(string(o.name), "is an object; it must be text or a number")
		}
		if o.dec.StackDepth() == 1 {
			return nil
		}
	}
}
