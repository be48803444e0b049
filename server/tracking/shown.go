package tracking

import (
	"context"

	"vitrine/server/token"
)

// A plain image has no way to hand its decision to the link around it, so the last decision that
// each viewer was shown is kept in the store. While that is down, such clicks go uncounted.

// Remember keeps the decision that a viewer has just been shown.
func (t *Tracker) Remember(ctx context.Context, advertiser string, viewer token.User, decisionID string) {
	if !t.shown.Store.Down() {
		ctx, cancel := context.WithTimeout(ctx, beaconTimeout)
		defer cancel()
		t.shown.Set(ctx, advertiser, viewer.String(), &decisionID) //nolint:errcheck // the ad is shown regardless
	}
}

// Recall returns the decision that a viewer was last shown, or "".
func (t *Tracker) Recall(ctx context.Context, advertiser string, viewer token.User) string {
	if t.shown.Store.Down() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, beaconTimeout)
	defer cancel()
	if id, _ := t.shown.Find(ctx, advertiser, viewer.String()); id != nil {
		return *id
	}
	return ""
}
