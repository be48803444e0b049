// Package statetest gives tests a real store.
package statetest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/server/state"
	"vitrine/server/store/embedded"
)

// Open returns an empty embedded store that lasts as long as the test.
func Open(t testing.TB) *state.Store {
	t.Helper()
	backend, err := embedded.Open(filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, backend.Close()) })
	s, err := state.Follow(t.Context(), backend)
	require.NoError(t, err)
	return s
}
