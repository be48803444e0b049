// Package testkit holds what the tests of several packages share.
package testkit

import (
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// Check runs a property test. It is seeded, so that a run can be repeated; -rapid.seed tries others.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := seed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}

var seed = sync.OnceValue(func() error {
	if flag.Lookup("rapid.seed").Value.String() != "0" {
		return nil
	}
	return flag.Set("rapid.seed", "1")
})

// Data returns a path in the folder of public data sets, and skips the test if there is none.
func Data(t testing.TB, path ...string) string {
	t.Helper()
	root := os.Getenv("VITRINE_TEST_DATA")
	if root == "" {
		t.Skip("VITRINE_TEST_DATA does not name a folder of public data sets")
	}
	return filepath.Join(root, filepath.Join(path...))
}
