package snapshot

import (
	"context"

	"vitrine/server/state"
)

// Busiest returns fresh snapshots of up to n of the products that had the most impressions when the
// advertiser's prior was last learnt, the busiest first.
func (s *Snapshots) Busiest(ctx context.Context, advertiser string, n int) ([]*Snapshot, error) {
	prior, err := s.priors.Get(ctx, state.Name{Advertiser: advertiser})
	if err != nil {
		return nil, err
	}
	return s.Fresh(ctx, advertiser, prior.Panel[:min(n, len(prior.Panel))]...)
}
