package registry

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/runtime/model"
	"vitrine/server/blob"
)

func TestAFolderIsPromotedOnce(t *testing.T) {
	s := newSite(t)
	folder := filepath.Join(s.dir, "m")
	one, two := connaVersion(t, 1), connaVersion(t, 2)
	one.CopyTo(t, folder)
	two.CopyTo(t, filepath.Join(s.dir, ".work"))
	here, there := s.start(), s.start()
	assert.Equal(t, one.ID, here.serves("m", 0))
	assert.Empty(t, here.serves(".work", 0))

	two.CopyTo(t, folder)
	here.look()
	assert.Equal(t, two.ID, here.serves("m", 0))

	here.rollBack("m")
	there.look()
	for _, r := range []*replica{here, there, s.start()} {
		r.comesToServe("m", one.ID)
	}
	m, err := here.Get(here.ctx, shop, "m")
	require.NoError(t, err)
	assert.Equal(t, []int{0, 100}, percents(m))
	assert.Equal(t, 2, s.blobCount())
}

func TestAnEarlierVersionCanBePutBack(t *testing.T) {
	s := newSite(t)
	r := s.start()
	for _, n := range []int{1, 2, 1, 2} {
		v := connaVersion(t, n)
		v.CopyTo(t, filepath.Join(s.dir, "m"))
		r.look()
		assert.Equal(t, v.ID, r.serves("m", 0))
	}
	connaVersion(t, 1).CopyTo(t, filepath.Join(s.dir, "m"))
	assert.Equal(t, connaVersion(t, 2).ID, s.start().serves("m", 0), "a replica that starts with an old copy changes nothing")
}

func TestAHalfCopiedFolder(t *testing.T) {
	s := newSite(t)
	folder := filepath.Join(s.dir, "m")
	one, two := connaVersion(t, 1), connaVersion(t, 2)
	one.CopyTo(t, folder)
	r := s.start()
	r.log.Reset()

	two.CopyTo(t, folder)
	require.NoError(t, os.Truncate(filepath.Join(folder, "int8.onnx"), 1000))
	r.look()
	r.look()
	assert.Empty(t, r.log.String(), "it may still be being copied")
	s.pass(copyPause)
	r.look()
	r.look()
	assert.Equal(t, 1, strings.Count(r.log.String(), "int8.onnx does not match its checksum"))
	assert.Equal(t, one.ID, r.serves("m", 0))

	restarted := s.start()
	assert.Contains(t, restarted.log.String(), "int8.onnx does not match its checksum")
	assert.Equal(t, one.ID, restarted.serves("m", 0))

	two.CopyTo(t, folder)
	r.look()
	assert.Equal(t, two.ID, r.serves("m", 0))
}

func TestAReportWrittenLaterIsShown(t *testing.T) {
	s := newSite(t)
	connaVersion(t, 1).CopyTo(t, filepath.Join(s.dir, "m"))
	r := s.start()
	report := map[string]any{"hit_ratio": 0.5}
	require.NoError(t, model.WriteReport(filepath.Join(s.dir, "m"), report))
	r.look()
	m, err := r.Get(r.ctx, shop, "m")
	require.NoError(t, err)
	assert.Equal(t, report, m.Versions[0].Report)
}

func TestDirMustHoldFolders(t *testing.T) {
	s := newSite(t)
	r := s.start()
	connaVersion(t, 1).CopyTo(t, s.dir)
	assert.ErrorContains(t, r.Start(r.ctx), "give the folder that holds it")
}

func TestReplicasNeedNotShareBlobs(t *testing.T) {
	s := newSite(t)
	one, two := connaVersion(t, 1), connaVersion(t, 2)
	one.CopyTo(t, filepath.Join(s.dir, "m"))
	here := s.start()
	var err error
	s.blobs, err = blob.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	there := s.start()
	assert.Equal(t, one.ID, there.serves("m", 0))

	two.CopyTo(t, filepath.Join(s.dir, "m"))
	here.look()
	there.look()
	assert.Equal(t, two.ID, there.serves("m", 0))
	here.rollBack("m")
	there.comesToServe("m", one.ID)
}
