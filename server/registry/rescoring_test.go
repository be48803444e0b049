package registry

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/models"
	"vitrine/server/registry/registrytest"
)

// step has the replica take a step that goes on to next, and returns where it began: "-" if it had no turn.
func (r *replica) step(next string, during func()) (after string) {
	r.t.Helper()
	_, err := r.follow(r.ctx, keyOf("vam", shop, ""))
	require.NoError(r.t, err)
	after = "-"
	require.NoError(r.t, r.Rescore(r.ctx, func(_ context.Context, _, from string) (int, string, error) {
		if after = from; during != nil {
			during()
		}
		return 5, next, nil
	}))
	return after
}

func (r *replica) vamVersions() (versions []string) {
	vams, release, err := r.CurrentVAMs(r.ctx, shop)
	require.NoError(r.t, err)
	defer release()
	for _, m := range vams {
		versions = append(versions, m.Version())
	}
	live, err := r.VAMVersion(r.ctx, shop)
	require.NoError(r.t, err)
	require.Equal(r.t, live, versions[0])
	return versions
}

func TestAVAMTakesOverAfterItsLastStep(t *testing.T) {
	s := newSite(t)
	here, there := s.start(), s.start()
	first, v := here.vamVersions()[0], registrytest.Variant(t, models.VAM(), 1)

	assert.Equal(t, &api.Rescoring{Version: v.ID}, here.put("eyes", v.Zip(t), 100).Rescoring)
	assert.Equal(t, []string{first, v.ID}, there.vamVersions())
	assert.Empty(t, here.step("a", func() { assert.Equal(t, "-", there.step("", nil), "the lease is taken") }))
	assert.Error(t, here.Rescore(here.ctx, func(context.Context, string, string) (int, string, error) {
		return 0, "", errors.New("the bucket is down")
	}))
	assert.Equal(t, "a", there.step("b", nil))
	m, err := here.Get(here.ctx, shop, "eyes")
	require.NoError(t, err)
	assert.Equal(t, &api.Rescoring{Version: v.ID, ProductsDone: 10}, m.Rescoring)

	// A replica that hangs loses the lease, and cannot set the pass back when it wakes.
	here.step("c", func() {
		s.pass(lease)
		assert.Equal(t, "b", there.step("d", nil))
	})
	assert.Equal(t, "d", here.step("", nil))
	assert.Equal(t, []string{v.ID}, there.vamVersions())
	assert.Equal(t, "-", there.step("", nil))

	_, err = here.Rollback(here.ctx, shop, StarterVAM)
	assert.Equal(t, fault.Conflict, fault.CodeOf(err))
	here.rollBack("eyes")
	here.rollBack("eyes") // a retry goes no further back
	assert.Equal(t, []string{v.ID, first}, there.vamVersions())
	assert.Empty(t, there.step("", nil))
	assert.Equal(t, []string{first}, here.vamVersions())
}

func TestAWithdrawnVAMStartsAgain(t *testing.T) {
	r := newSite(t).start()
	first, v := r.vamVersions()[0], registrytest.Variant(t, models.VAM(), 1)
	r.put("eyes", v.Zip(t), 0)
	promote := func(percent int) error {
		_, err := r.Promote(r.ctx, shop, "eyes", v.ID, percent)
		return err
	}
	assert.Equal(t, fault.Invalid, fault.CodeOf(promote(50)))
	require.NoError(t, promote(100))
	r.step("a", nil)

	// Images that came between the two promotions have not been seen by it.
	r.step("", func() {
		r.rollBack("eyes")
		require.NoError(t, promote(100))
	})
	assert.Equal(t, []string{first, v.ID}, r.vamVersions())
	assert.Empty(t, r.step("", nil))
	assert.Equal(t, []string{v.ID}, r.vamVersions())
}
