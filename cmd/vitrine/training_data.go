package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/runtime/dataset"
	"vitrine/server/journal"
)

// connaData are the flags that say what a Conna is trained or measured on: a user's files, or by
// default what the gateway has recorded.
type connaData struct {
	Log         string        `xor:"source" type:"existingfile" placeholder:"FILE" help:"JSON Lines of shown bundles: user_id, history, items, slogans, template, clicked, time. By default, the gateway's journal."`
	Catalog     string        `type:"existingfile" placeholder:"FILE" help:"JSON Lines of id, title, category and features, by which new products are placed. With a journal, by default the gateway's."`
	Journal     []string      `xor:"source" type:"path" placeholder:"PATH" help:"A replica's --data, or files of its journal; one for each replica. By default, --data."`
	Advertiser  string        `help:"Whose part of the journals to read. By default, the key's advertiser's."`
	ClickWindow time.Duration `default:"30m" help:"How long a bundle must have gone unclicked to count as such."`
	clientFlags
}

func (d connaData) read(ctx context.Context) (log iter.Seq2[dataset.Bundle, error], catalog dataset.Catalog, err error) {
	if d.Catalog != "" {
		if catalog, err = readCatalog(d.Catalog); err != nil {
			return nil, catalog, err
		}
	}
	if d.Log != "" {
		return fileRows(d.Log, dataset.Bundles), catalog, nil
	}
	source := journal.Source{Advertiser: cmp.Or(d.Advertiser, api.DefaultAdvertiser), Paths: d.Journal}
	if len(d.Journal) == 0 {
		source.Paths = []string{d.path("journal")}
		if _, err := os.Stat(source.Paths[0]); err != nil {
			return nil, catalog, fmt.Errorf("there is no journal in %s: give --log, or --journal, or a gateway's --data", d.Data)
		}
	}
	if d.leadToGateway() {
		err = d.withClient(ctx, func(gateway *client) (err error) {
			if source.Advertiser, err = gateway.advertiser(ctx, d.Advertiser); err == nil && d.Catalog == "" {
				catalog, err = gateway.catalog(ctx)
			}
			return err
		})
	} else if d.Catalog == "" {
		zerolog.Ctx(ctx).Warn().Msg("with no --url, --data or --catalog, the model will know products by their ids alone")
	}
	return journalBundles(ctx, source, time.Now().Add(-d.ClickWindow)), catalog, err
}

func readCatalog(name string) (dataset.Catalog, error) {
	file, err := os.Open(name)
	if err != nil {
		return dataset.Catalog{}, err
	}
	defer file.Close()
	catalog, err := dataset.ReadCatalog(file)
	if err != nil {
		return catalog, fmt.Errorf("%s: %w", name, err)
	}
	return catalog, nil
}

func journalBundles(ctx context.Context, source journal.Source, shownBy time.Time) iter.Seq2[dataset.Bundle, error] {
	return func(yield func(dataset.Bundle, error) bool) {
		examples, err := source.Examples(ctx, shownBy)
		if err == nil && !slices.ContainsFunc(examples, func(e journal.Example) bool { return e.Clicked }) {
			err = fmt.Errorf("the journal has no clicked bundle of advertiser %q yet", source.Advertiser)
		}
		if err != nil {
			yield(dataset.Bundle{}, err)
			return
		}
		for _, e := range examples {
			b := dataset.Bundle{User: e.User, History: e.History, Items: e.Items, Slogans: e.Slogans, Template: e.Template, Clicked: e.Clicked, Time: e.Time}
			if !yield(b, nil) {
				return
			}
		}
	}
}

// vamData are the flags that say what a VAM is trained or measured on: a user's files, or by
// default the gateway's counts and images.
type vamData struct {
	Log    string `and:"files" type:"existingfile" placeholder:"FILE" help:"Table of product_id, image, impressions, clicks. By default, the gateway's counts and images."`
	Images string `and:"files" type:"existingdir" placeholder:"DIR" help:"Folder that the table's images are in."`
	clientFlags
}

// read passes on creatives whose images can be read until use returns.
func (d vamData) read(ctx context.Context, use func(iter.Seq2[dataset.Creative, error]) error) error {
	if d.Log != "" {
		return use(fileRows(d.Log, func(r io.Reader) iter.Seq2[dataset.Creative, error] { return dataset.Creatives(r, d.Images) }))
	}
	if !d.leadToGateway() {
		return fmt.Errorf("there is no gateway in %s: give --log and --images, or a gateway's --data or --url", d.Data)
	}
	return d.withClient(ctx, func(gateway *client) error { return use(gateway.creatives(ctx)) })
}

// fileRows yields what parse finds in a file, and names the file in any error.
func fileRows[T any](name string, parse func(io.Reader) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		file, err := os.Open(name)
		if err != nil {
			var none T
			yield(none, err)
			return
		}
		defer file.Close()
		for row, err := range parse(file) {
			if err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}
