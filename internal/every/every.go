// Package every runs background chores.
package every

import (
	"context"
	"time"

	"github.com/rs/zerolog"
)

// Run does a chore until ctx ends, resting for the interval before each turn. A failing chore is
// tried again. Only the start and the end of a run of failures are logged, to ctx's logger, so
// that an outage does not flood the log.
func Run(ctx context.Context, interval time.Duration, name string, chore func(context.Context) error) {
	log := zerolog.Ctx(ctx).With().Str("chore", name).Logger()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		err := chore(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			log.Error().Err(err).Msg("failing; will keep trying")
		case err == nil && failing:
			log.Info().Msg("working again")
		}
		failing = err != nil
	}
}
