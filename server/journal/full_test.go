//go:build unix

package journal_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/journal"
)

// A limit on the size of files cuts a write short just as a full disk does. It binds the whole
// process, so a child does the writing, and is then killed with its journal open.
func TestAFullDiskAndAKillLoseNothingAcknowledged(t *testing.T) {
	const variable = "VITRINE_TEST_JOURNAL"
	if dir := os.Getenv(variable); dir != "" {
		fillAndDie(t, dir)
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	out, err := child.CombinedOutput()
	require.EqualError(t, err, "signal: killed", string(out))
	require.Equal(t, []string{"1 boots true", "4 boots true"}, outcomes(t, dir))
}

func fillAndDie(t *testing.T, dir string) {
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	j, err := journal.Open(dir, journal.Options{})
	require.NoError(t, err)

	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 300, Max: usual.Max}))
	require.NoError(t, j.Append(single(journal.Click, 1)))
	require.Equal(t, fault.Unavailable, fault.CodeOf(j.Append(single(journal.Click, 2))), "written in part")
	require.Equal(t, fault.Unavailable, fault.CodeOf(j.Append(single(journal.Click, 3))), "not written at all")
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, j.Append(single(journal.Click, 4)))

	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	select {}
}
