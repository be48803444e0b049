package redis

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vitrine/server/store/storetest"
)

func open(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestConformance(t *testing.T) {
	storetest.Run(t, open(t, storetest.Redis(t)))
}
