package server

import (
	"bufio"
	"cmp"
	"iter"
	"path"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/internal/table"
)

// streamRows answers with any number of rows in bounded memory, as {"rows": […]} or, if the query
// asks, as CSV. Nothing is sent before the first page is in hand, so an early error is a problem
// like any other.
func streamRows[T any](c *call, pages iter.Seq2[[]T, error], header []string, cells func(*T) []string) error {
	format, err := c.choice("format", "json", "csv")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(c.Writer, 64<<10)
	if format == "csv" {
		c.attachment("text/csv; charset=utf-8", path.Base(c.FullPath())+".csv")
		csv := table.NewWriter(out, header...)
		if err := eachRow(pages, func(row *T) error { csv.Write(cells(row)...); return nil }); err != nil {
			return err
		}
		return cmp.Or(csv.Flush(), out.Flush())
	}
	c.Header("Content-Type", "application/json")
	enc := jsontext.NewEncoder(out)
	err = cmp.Or(enc.WriteToken(jsontext.BeginObject), enc.WriteToken(jsontext.String("rows")), enc.WriteToken(jsontext.BeginArray))
	if err := cmp.Or(err, eachRow(pages, func(row *T) error { return json.MarshalEncode(enc, row) })); err != nil {
		return err
	}
	return cmp.Or(enc.WriteToken(jsontext.EndArray), enc.WriteToken(jsontext.EndObject), out.Flush())
}

func eachRow[T any](pages iter.Seq2[[]T, error], write func(*T) error) error {
	for rows, err := range pages {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = write(&rows[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// attachment makes the reply a file to save. The name is the program's own, never a user's text.
func (c *call) attachment(contentType, name string) {
	c.Header("Content-Type", contentType)
	c.Header("Content-Disposition", `attachment; filename="`+name+`"`)
}
