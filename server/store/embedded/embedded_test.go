package embedded

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"vitrine/server/store/storetest"
)

func open(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestConformance(t *testing.T) {
	storetest.Run(t, open(t, filepath.Join(t.TempDir(), "store.db")))
}
