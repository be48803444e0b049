package snapshot

import (
	"context"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/bandit"
	"vitrine/server/catalog"
	"vitrine/server/store"
)

// save stores posteriors for whoever reads the store directly; the gateway itself always folds
// from the counts. A record's version is its stamp, so a slow replica cannot overwrite a newer one.
func (s *Snapshots) save(ctx context.Context, snaps []*Snapshot) error {
	writes := make([]store.Write, 0, len(snaps))
	var scratch []byte
	for _, snap := range snaps {
		if snap.Posterior != nil {
			scratch = snap.appendPosteriors(scratch[:0], s.policy)
			key := store.NewKey(snap.Advertiser, catalog.PosteriorKind, snap.ID)
			record := store.Record{Key: key, Version: snap.stamp, Value: slices.Clone(scratch)}
			writes = append(writes, store.Write{Record: record, Quiet: true})
		}
	}
	_, err := s.store.Put(ctx, writes)
	return err
}

// appendPosteriors writes JSON by hand, since busy gateways write thousands a second. It is the
// posterior route's reply without the precisions, and with covariances to seven digits.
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
		b = appendVector(comma(b, i), row, 32)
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
