package registry

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/models"
	"vitrine/runtime/conna"
	"vitrine/runtime/model"
	"vitrine/server/registry/registrytest"
)

func connaVersion(t *testing.T, n int) registrytest.Version {
	return registrytest.Variant(t, models.Conna(), n)
}

func percents(m api.Model) (percents []int) {
	for _, v := range m.Versions {
		percents = append(percents, v.Percent)
	}
	return percents
}

func TestStarters(t *testing.T) {
	r := newSite(t).start()
	list, err := r.List(r.ctx, shop)
	require.NoError(t, err)
	require.Len(t, list, 2)
	for i, name := range []string{StarterConna, StarterVAM} {
		assert.Equal(t, name, list[i].ID)
		assert.True(t, list[i].BuiltIn)
		assert.Equal(t, []int{100}, percents(list[i]))
	}
	version, err := r.VAMVersion(r.ctx, shop)
	require.NoError(t, err)
	assert.Equal(t, list[1].Versions[0].Version, version)
	assert.Equal(t, 1, r.loaded(), "the starter Conna waits until it is wanted")

	first := list[0].Versions[0].Version
	assert.Equal(t, first, r.serves(StarterConna, 0))
	v := connaVersion(t, 1)
	r.put(StarterConna, v.Zip(t), 100)
	assert.Equal(t, v.ID, r.serves(StarterConna, 0))
	_, err = r.Promote(r.ctx, shop, StarterConna, first, 100)
	require.NoError(t, err)
	assert.Equal(t, first, r.serves(StarterConna, 0))
}

func TestCanaryPromoteAndRollBack(t *testing.T) {
	r := newSite(t).start()
	one, two := connaVersion(t, 1), connaVersion(t, 2)
	split := func() [2]string { return [2]string{r.serves("m", 0.0999), r.serves("m", 0.1)} }

	r.put("m", one.Zip(t), 10)
	assert.Equal(t, [2]string{one.ID, ""}, split(), "a first version can be tried against the rules")
	r.put("m", one.Zip(t), 100)
	assert.Equal(t, []int{0, 100}, percents(r.put("m", two.Zip(t), 0)))
	assert.Equal(t, [2]string{one.ID, one.ID}, split())

	m, err := r.Promote(r.ctx, shop, "m", two.ID, 10)
	require.NoError(t, err)
	assert.Equal(t, []int{10, 90}, percents(m))
	assert.Equal(t, [2]string{two.ID, one.ID}, split())
	r.rollBack("m")
	assert.Equal(t, [2]string{one.ID, one.ID}, split())

	_, err = r.Promote(r.ctx, shop, "m", two.ID, 100)
	require.NoError(t, err)
	assert.Equal(t, [2]string{two.ID, two.ID}, split())
	r.rollBack("m")
	assert.Equal(t, [2]string{one.ID, one.ID}, split())
	r.rollBack("m")
	assert.Equal(t, [2]string{}, split())
	_, err = r.Rollback(r.ctx, shop, "m")
	assert.Equal(t, fault.Conflict, fault.CodeOf(err))
}

func TestModelsBelongToAnAdvertiser(t *testing.T) {
	r := newSite(t).start()
	r.put("m", connaVersion(t, 1).Zip(t), 100)
	_, _, err := r.Conna(r.ctx, "other", "m", 0)
	assert.Equal(t, fault.NotFound, fault.CodeOf(err))
	_, err = r.Rollback(r.ctx, "other", "m")
	assert.Equal(t, fault.NotFound, fault.CodeOf(err))
	list, err := r.List(r.ctx, "other")
	require.NoError(t, err)
	assert.Len(t, list, 2)
}

func TestARefusedVersionChangesNothing(t *testing.T) {
	s := newSite(t)
	r := s.start()
	good, damaged, garbled := connaVersion(t, 1), connaVersion(t, 1), connaVersion(t, 2)
	before := r.put("m", good.Zip(t), 100)
	require.NoError(t, os.Truncate(filepath.Join(damaged.Dir, "int8.onnx"), 100)) // under the live version's manifest
	garbled.Reseal(t, "int8.onnx", []byte("no graph"))

	for _, c := range []struct {
		name    string
		archive []byte
		percent int
		code    fault.Code
	}{
		{"m", damaged.Zip(t), 100, fault.Invalid},
		{"m", garbled.Zip(t), 100, fault.Invalid},
		{"m", good.Zip(t)[:1000], 100, fault.Invalid},
		{"m", good.Zip(t), 101, fault.Invalid},
		{"m", good.Zip(t), 50, fault.Conflict},
		{StarterVAM, good.Zip(t), 100, fault.Conflict},
		{"", good.Zip(t), 100, fault.Invalid},
	} {
		_, err := r.Put(r.ctx, shop, c.name, c.archive, c.percent)
		assert.Equal(t, c.code, fault.CodeOf(err), "%v", err)
	}
	_, err := r.Promote(r.ctx, shop, "m", garbled.ID, 100)
	assert.ErrorContains(t, err, "only "+good.ID)

	after, err := r.Get(r.ctx, shop, "m")
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.Equal(t, good.ID, r.serves("m", 0))
	assert.Equal(t, 1, s.blobCount())
}

func TestTheOldVersionServesUntilTheNewIsWarm(t *testing.T) {
	s := newSite(t)
	here, there := s.start(), s.start()
	one, two, three := connaVersion(t, 1), connaVersion(t, 2), connaVersion(t, 3)
	k := keyOf(model.Conna, shop, "m")
	// putSlowly keeps the other replica from loading a version until it has heard of it.
	putSlowly := func(v registrytest.Version, meanwhile func(*rollout)) {
		for range loadsAtOnce {
			there.pool.turns <- struct{}{}
			defer func() { <-there.pool.turns }()
		}
		here.put("m", v.Zip(t), 100)
		ro, err := there.follow(there.ctx, k)
		require.NoError(t, err)
		meanwhile(ro)
	}

	here.put("m", one.Zip(t), 100)
	assert.Equal(t, one.ID, there.serves("m", 0))
	putSlowly(two, func(*rollout) { assert.Equal(t, one.ID, there.serves("m", 0)) })
	there.comesToServe("m", two.ID)

	putSlowly(three, func(ro *rollout) { require.NoError(t, s.blobs.Delete(t.Context(), shop, ro.find(three.ID).Blob)) })
	require.Eventually(t, func() bool { there.pool.tend(there.ctx); return there.log.Len() > 0 }, 20*time.Second, 10*time.Millisecond)
	assert.Contains(t, there.log.String(), "upload it again")
	assert.Equal(t, two.ID, there.serves("m", 0))
	_, _, err := s.start().Conna(t.Context(), shop, "m", 0)
	assert.Equal(t, fault.Unavailable, fault.CodeOf(err))

	there.put("m", three.Zip(t), 100)
	assert.Equal(t, three.ID, there.serves("m", 0))
}

func TestAReplacedVersionIsFreedWhenItsRunsEnd(t *testing.T) {
	r := newSite(t).start()
	r.put("m", connaVersion(t, 1).Zip(t), 100)
	old, release, err := r.Conna(r.ctx, shop, "m", 0)
	require.NoError(t, err)
	shelf, err := old.Shelf(r.ctx, conna.Items(old.Vocabulary().Items), nil, nil)
	require.NoError(t, err)
	rank := func() error {
		_, err := old.Rank(r.ctx, conna.Request{Shelf: shelf, K: 3})
		return err
	}
	r.put("m", connaVersion(t, 2).Zip(t), 100)
	require.NoError(t, rank())
	release()
	require.Eventually(t, func() bool { return fault.CodeOf(rank()) == fault.Unavailable }, 20*time.Second, time.Millisecond)
}

func TestKeptVersionsAreBounded(t *testing.T) {
	s := newSite(t)
	r := s.start()
	live := connaVersion(t, 0)
	m := r.put("m", live.Zip(t), 100)
	for n := range MaxVersions + 2 {
		m = r.put("m", connaVersion(t, n+1).Zip(t), 0)
	}
	require.Len(t, m.Versions, MaxVersions)
	assert.Equal(t, live.ID, m.Versions[MaxVersions-1].Version)
	assert.Equal(t, MaxVersions, s.blobCount())
	assert.Equal(t, 2, r.loaded())
	assert.Equal(t, live.ID, s.start().serves("m", 0))
}

func TestLoadedVersionsAreBounded(t *testing.T) {
	r := newSite(t).start()
	v := connaVersion(t, 1)
	archive := v.Zip(t)
	r.put("m", archive, 100)
	for n := range MaxLoaded {
		_, err := r.Put(r.ctx, strconv.Itoa(n), "m", archive, 100)
		require.NoError(t, err)
	}
	require.NoError(t, r.warm(r.ctx))
	assert.Equal(t, MaxLoaded, r.loaded())
	assert.Equal(t, v.ID, r.serves("m", 0), "the longest unused is loaded again")
}
