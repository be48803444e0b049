package decide

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/render"
	"vitrine/server/token"
)

// MaxImages is the most images that one request may have scored.
const MaxImages = 100

// Score scores images with an advertiser's live VAM. For each it returns a score or a refusal.
func (d *Decider) Score(ctx context.Context, advertiser string, images []api.Image) (scores []api.ImageScore, refusals []error, err error) {
	vams, release, err := d.Registry.VAMs(ctx, advertiser)
	if err != nil {
		return nil, nil, err
	}
	defer release()
	scores, refusals = make([]api.ImageScore, len(images)), make([]error, len(images))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, image := range images {
		group.Go(func() error {
			result, err := vams[0].Score(ctx, image)
			scores[i] = api.ImageScore{Score: result.Score, Features: result.Features, ModelVersion: vams[0].Version()}
			if fault.Refusal(err) {
				refusals[i], err = err, nil
			}
			return err
		})
	}
	return scores, refusals, group.Wait()
}

// Rank orders images by their scores, best first. Those that could not be decoded from the request
// come with their faults, by place.
func (d *Decider) Rank(ctx context.Context, advertiser string, named []api.NamedImage, faults map[int]error) (api.Ranking, error) {
	var ranking api.Ranking
	if len(named) == 0 {
		return ranking, fault.New(fault.Invalid, "images", "must have at least one image")
	}
	images := make([]api.Image, len(named))
	for i := range named {
		images[i] = named[i].Image
	}
	scores, refusals, err := d.Score(ctx, advertiser, images)
	if err != nil {
		return ranking, err
	}
	ranking.ModelVersion = scores[0].ModelVersion
	for i, score := range scores {
		if refusal := cmp.Or(faults[i], fault.Within("image", refusals[i])); refusal != nil {
			ranking.Rejected = append(ranking.Rejected, api.Reject(i, refusal))
		} else {
			ranking.Results = append(ranking.Results, api.RankedImage{Index: i, ID: string(named[i].ID), Score: score.Score, Features: score.Features})
		}
	}
	slices.SortStableFunc(ranking.Results, func(a, b api.RankedImage) int { return compareScores(a.Score, b.Score) })
	return ranking, nil
}

// rankByLooks orders bundles by VAM's score of their banners.
func (d *Decider) rankByLooks(ctx context.Context, decisions []token.Decision, bundles []api.Bundle) error {
	images := make([]api.Image, len(decisions))
	for i := range decisions {
		var err error
		if images[i], err = d.draw(ctx, &decisions[i], "", "", render.JPEG); err != nil {
			return err
		}
	}
	scores, refusals, err := d.Score(ctx, decisions[0].Advertiser, images)
	if err = cmp.Or(err, cmp.Or(refusals...)); err != nil {
		return err
	}
	for i := range bundles {
		bundles[i].VisualScore = scores[i].Score
	}
	slices.SortStableFunc(bundles, func(a, b api.Bundle) int { return compareScores(a.VisualScore, b.VisualScore) })
	return nil
}

// compareScores puts the higher first. Scores that differ only by rounding, as the starter VAM's
// do, are equal, so that they leave the order as it was.
func compareScores(a, b float64) int {
	return cmp.Compare(math.Round(b*1e6), math.Round(a*1e6))
}
