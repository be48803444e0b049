package registry

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
	"vitrine/runtime/model"
)

func TestRolloutKeepsWhatItNeeds(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]model.Kind{model.Conna, model.VAM}).Draw(t, "kind")
		ro := orInitial(keyOf(kind, "a", "m"), nil)
		finish := func() {
			if kind == model.VAM && ro.Next != "" {
				ro.takeOver()
			}
		}
		put := func(t *rapid.T) string {
			id := strconv.Itoa(rapid.IntRange(1, 2*MaxVersions).Draw(t, "version"))
			ro.add(version{ID: id})
			return id
		}
		t.Repeat(map[string]func(*rapid.T){
			"store":     func(t *rapid.T) { put(t) },
			"canary":    func(t *rapid.T) { _ = ro.promote(kind, put(t), 10) },
			"promote":   func(t *rapid.T) { require.NoError(t, ro.promote(kind, put(t), 100)) },
			"roll back": func(*rapid.T) { _ = ro.rollBack(kind) },
			"finish":    func(*rapid.T) { finish() },
			"promote and undo": func(t *rapid.T) {
				finish()
				before, id := ro.Live, put(t)
				if id == before {
					return
				}
				require.NoError(t, ro.promote(kind, id, 100))
				finish()
				require.Equal(t, id, ro.Live)
				require.NoError(t, ro.rollBack(kind))
				finish()
				require.Equal(t, before, ro.Live)
			},
			"": func(t *rapid.T) {
				require.LessOrEqual(t, len(ro.Versions), MaxVersions)
				require.LessOrEqual(t, len(ro.Past), MaxVersions)
				for _, id := range slices.Concat(ro.Past, []string{ro.Live, ro.Next}) {
					require.True(t, id == "" || id == starter || ro.find(id) != nil, "%q has been dropped", id)
				}
				require.NotContains(t, last(ro.Past, 1), ro.Live, "going back would change nothing")
				require.True(t, ro.Next == "" || ro.Next != ro.Live)
				require.True(t, kind == model.Conna || ro.Live != "" && ro.Percent == 0)
			},
		})
	})
}
