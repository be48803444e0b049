package importer

import (
	"context"
	"fmt"
	"io"
	"iter"

	"golang.org/x/sync/errgroup"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/catalog"
	"vitrine/server/feed"
)

const (
	maxRows = 10_000_000
	// A chunk of rows ends at this many, or at this weight, which is about its bytes in memory.
	chunkRows   = 2000
	chunkWeight = 32 << 20
)

// plan says how rows of one content are imported. The file is read twice: first it is surveyed, so
// that one that is broken or too long changes nothing, and then it is applied.
type plan[T any] struct {
	rows   func(*feed.Feed) iter.Seq2[feed.Row[T], error]
	id     func(*T) api.ID
	survey func(*feed.Row[T]) error
	// surveyed is called between the two readings.
	surveyed func()
	// prepare readies a row, or gives it a fault, and returns its weight. It is called for the rows
	// that an earlier process applied, too, with done set.
	prepare func(row *feed.Row[T], done bool) (weight int, err error)
	// apply must be safe to repeat.
	apply func(context.Context, []feed.Row[T]) ([]catalog.Result, error)
}

type chunk[T any] struct {
	rows   []feed.Row[T]
	weight int
	offset int64 // of the reading, when the chunk ended
}

func (p plan[T]) run(ctx context.Context, j *job, file io.ReaderAt) error {
	rows := 0
	if err := p.read(&reading{ctx: ctx, file: file}, func(row *feed.Row[T]) error {
		if rows++; rows > maxRows {
			return fault.New(fault.TooLarge, "", "a file may have %d rows; send the rest in another", maxRows)
		}
		return p.survey(row)
	}); err != nil {
		if fault.Refusal(err) {
			j.refusal = err
		}
		return err
	}
	p.surveyed()

	// The next chunk is read while one is being stored.
	chunks, done := make(chan chunk[T]), j.status().Rows
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(chunks)
		return p.cut(&reading{ctx: ctx, file: file}, done, chunks)
	})
	group.Go(func() error {
		for c := range chunks {
			var results []catalog.Result
			if err := persist(ctx, func() (err error) { results, err = p.apply(ctx, c.rows); return err }); err != nil {
				return err
			}
			j.update(func(status *api.Import) { p.tally(status, c, results) })
		}
		return nil
	})
	return group.Wait()
}

func (p plan[T]) read(r *reading, visit func(*feed.Row[T]) error) error {
	f, err := feed.Open(r)
	if err != nil {
		return err
	}
	var row feed.Row[T]
	for row, err = range p.rows(f) {
		if err == nil {
			err = visit(&row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cut sends the file's rows in chunks, but for the first so many, which are done.
func (p plan[T]) cut(r *reading, done int, chunks chan<- chunk[T]) error {
	var c chunk[T]
	send := func() error {
		c.offset = r.offset
		select {
		case chunks <- c:
			c = chunk[T]{rows: make([]feed.Row[T], 0, len(c.rows))}
			return nil
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	}
	if err := p.read(r, func(row *feed.Row[T]) error {
		done--
		weight, err := p.prepare(row, done >= 0)
		if err != nil || done >= 0 {
			return err
		}
		if c.rows, c.weight = append(c.rows, *row), c.weight+weight; len(c.rows) < chunkRows && c.weight < chunkWeight {
			return nil
		}
		return send()
	}); err != nil {
		return err
	}
	return send()
}

func (p plan[T]) tally(status *api.Import, c chunk[T], results []catalog.Result) {
	status.Rows, status.BytesRead = status.Rows+len(c.rows), c.offset
	for i, result := range results {
		switch result.Change {
		case api.Created:
			status.Created++
		case api.Updated:
			status.Updated++
		case api.Unchanged:
			status.Unchanged++
		case api.Rejected:
			if status.Rejected++; len(status.Errors) < maxErrors {
				row := &c.rows[i]
				status.Errors = append(status.Errors, api.RowError{
					Line: row.Line, ID: fmt.Sprintf("%.200s", p.id(&row.Value)), Reason: fmt.Sprintf("%.600v", result.Err),
				})
			}
		}
	}
}

// faults returns those of the rows that have one, by place.
func faults[T any](rows []feed.Row[T]) map[int]error {
	found := map[int]error{}
	for i := range rows {
		if rows[i].Err != nil {
			found[i] = rows[i].Err
		}
	}
	return found
}
