package server

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/api"
	"vitrine/internal/testkit"
)

func TestDecisionsEncodeAsTheirTypeDoes(t *testing.T) {
	url := rapid.StringMatching(`[a-zA-Z0-9:/._%-]*`)
	testkit.Check(t, func(t *rapid.T) {
		d := api.Decision{
			ProductID: rapid.String().Draw(t, "product"), CreativeID: rapid.String().Draw(t, "creative"),
			Propensity: rapid.Float64Range(0, 1).Draw(t, "propensity"), Holdout: rapid.Bool().Draw(t, "holdout"),
			DecisionID: url.Draw(t, "id"), ImageURL: url.Draw(t, "image"), ImpressionURL: url.Draw(t, "pixel"), ClickURL: url.Draw(t, "click"),
		}
		want, err := json.Marshal(d)
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(appendDecision(nil, &d)))
	})
}
