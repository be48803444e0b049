package server

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
	"vitrine/server/decide"
	"vitrine/server/token"
)

func TestDecisionsEncodeAsTheirTypeDoes(t *testing.T) {
	url := rapid.StringMatching(`[a-zA-Z0-9:/._%-]*`)
	testkit.Check(t, func(t *rapid.T) {
		ad := decide.Ad{
			Slot:    token.Slot{Product: rapid.String().Draw(t, "product"), Creative: rapid.String().Draw(t, "creative"), Propensity: rapid.Float64Range(0, 1).Draw(t, "propensity")},
			Holdout: rapid.Bool().Draw(t, "holdout"), DecisionID: url.Draw(t, "id"),
			Image: url.Draw(t, "image"), Link: url.Draw(t, "link"), URLs: decide.URLs(url.Draw(t, "gateway")),
		}
		want, err := json.Marshal(ad.Decision())
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(appendDecision(nil, &ad)))
	})
}
