package snapshot

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/bandit"
	"vitrine/server/catalog"
	"vitrine/server/store"
)

// A posterior goes when its product has been idle this long, and comes back when it is next loaded.
const posteriorLife = 365 * 24 * time.Hour

// save stores posteriors for whoever reads the store directly; the gateway itself always folds
// from the counts. A record's version is its stamp, so a slow replica cannot overwrite a newer one.
func (s *Snapshots) save(ctx context.Context, snaps []*Snapshot) error {
	writes := make([]store.Write, 0, len(snaps))
	var scratch []byte
	for _, snap := range snaps {
		scratch = snap.appendPosteriors(scratch[:0], s.policy)
		key := store.NewKey(snap.Advertiser, catalog.PosteriorKind, snap.ID)
		record := store.Record{Key: key, Version: snap.stamp, Value: slices.Clone(scratch)}
		writes = append(writes, store.Write{Record: record, Expires: s.now().Add(posteriorLife), Quiet: true})
	}
	_, err := s.store.Put(ctx, writes)
	return err
}

// appendPosteriors writes JSON by hand, since busy gateways write thousands a second. It is the
// posterior route's reply without the precisions, and with only the lower triangle of each
// covariance, to seven digits, which halves the store's memory.
func (s *Snapshot) appendPosteriors(b []byte, policy bandit.Policy) []byte {
	b = strconv.AppendInt(append(b, `{"stamp":`...), s.stamp, 10)
	b = append(append(append(b, `,"policy":"`...), policy...), `","product":{`...)
	b = append(appendNIG(b, s.Posterior.Product()), `},"creatives":[`...)
	for i, creative := range s.Product.Creatives {
		posterior := s.Posterior.Creative(i)
		b, _ = jsontext.AppendQuote(append(comma(b, i), `{"id":`...), creative.ID) // ids are UTF-8
		b = strconv.AppendFloat(append(b, `,"lambda":`...), posterior.Lambda, 'g', -1, 64)
		b = append(appendNIG(append(b, ','), posterior.NIG), '}')
	}
	return append(b, "]}"...)
}

func appendNIG(b []byte, nig bandit.NIG) []byte {
	b = strconv.AppendFloat(append(b, `"a":`...), nig.A, 'g', -1, 64)
	b = strconv.AppendFloat(append(b, `,"b":`...), nig.B, 'g', -1, 64)
	b = append(appendVector(append(b, `,"mu":`...), nig.Mu, 64), `,"covariance":[`...)
	for i, row := range nig.Covariance {
		b = appendVector(comma(b, i), row[:i+1], 32)
	}
	return append(b, ']')
}

func appendVector(b []byte, vector []float64, bits int) []byte {
	b = append(b, '[')
	for i, x := range vector {
		b = strconv.AppendFloat(comma(b, i), x, 'g', -1, bits)
	}
	return append(b, ']')
}

func comma(b []byte, i int) []byte {
	if i == 0 {
		return b
	}
	return append(b, ',')
}
