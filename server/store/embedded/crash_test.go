package embedded

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/store"
	"vitrine/server/store/storetest"
)

const (
	childPath = "VITRINE_TEST_CHILD_STORE"
	batchSize = 20
	products  = 50
)

// batch returns the nth batch of a fixed series of events.
func batch(n int) []store.Entry {
	entries := make([]store.Entry, batchSize)
	for i := range entries {
		event := n*batchSize + i
		entries[i] = store.Entry{
			Mark:       store.Mark{Set: strconv.Itoa(event / store.MarksPerSet), Bit: uint32(event % store.MarksPerSet)},
			Increments: []store.Increment{{Tally: store.NewKey("", "counts", strconv.Itoa(event%products)), Counter: strconv.Itoa(event % 7), By: 1}},
		}
	}
	return entries
}

func total(t *testing.T, s *Store) (sum int) {
	for _, item := range storetest.Contents(t, s) {
		for _, count := range item.Tally {
			sum += int(count)
		}
	}
	return sum
}

// checkBatches checks that the store has the acknowledged batches, and no part of any other.
func checkBatches(t *testing.T, s *Store, acknowledged int) {
	t.Helper()
	counted := total(t, s)
	require.Zero(t, counted%batchSize)
	require.GreaterOrEqual(t, counted/batchSize, acknowledged)
	var again []store.Entry
	for n := range counted/batchSize + 1 {
		again = append(again, batch(n)...)
	}
	outcomes, err := s.Add(t.Context(), again)
	require.NoError(t, err)
	require.NotContains(t, outcomes[:counted], store.Counted)
	require.NotContains(t, outcomes[counted:], store.Duplicate)
}

// child runs the current test again in a process of its own, on the store at path.
func child(t *testing.T, path string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), childPath+"="+path)
	return command
}

func TestSurvivesKill(t *testing.T) {
	if path := os.Getenv(childPath); path != "" {
		s := openRestless(t, path)
		for n := total(t, s) / batchSize; ; n++ {
			_, err := s.Add(t.Context(), batch(n))
			require.NoError(t, err)
			fmt.Println(n + 1)
		}
	}
	t.Parallel()
	path := tempPath(t)
	for round := range 12 {
		command := child(t, path)
		out, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		acknowledged := 0
		for lines, seen := bufio.NewScanner(out), 0; lines.Scan(); seen++ {
			acknowledged, err = strconv.Atoi(lines.Text())
			require.NoError(t, err)
			if seen == 5+round {
				time.Sleep(time.Duration(round) * 100 * time.Microsecond)
				require.NoError(t, command.Process.Kill())
			}
		}
		require.ErrorContains(t, command.Wait(), "killed")

		s := open(t, path)
		checkBatches(t, s, acknowledged)
		require.NoError(t, s.Close())
	}
}

// A power cut can leave any part of the last frame.
func TestIgnoresATornFrame(t *testing.T) {
	s := open(t, tempPath(t))
	for n := range 3 {
		_, err := s.Add(t.Context(), batch(n))
		require.NoError(t, err)
	}
	log := fmt.Sprint(".log", s.active.generation%2)
	whole, err := os.ReadFile(s.db.Path() + log)
	require.NoError(t, err)
	for _, torn := range [][]byte{whole[:len(whole)-1], append(whole[:len(whole)-30:len(whole)-30], make([]byte, 100)...)} {
		path := tempPath(t)
		require.NoError(t, os.CopyFS(filepath.Dir(path), os.DirFS(filepath.Dir(s.db.Path()))))
		require.NoError(t, os.WriteFile(path+log, torn, 0o600))
		assert.Equal(t, 2*batchSize, total(t, open(t, path)))
	}
}

// A limit on the size of files stands for a full disk. It binds a whole process, hence the child.
func TestSurvivesAFullDisk(t *testing.T) {
	path := os.Getenv(childPath)
	if path == "" {
		out, err := child(t, tempPath(t)).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	var roomy syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	// The first runs out of room for its log, and the second for its checkpoints.
	for _, s := range []*Store{open(t, path), openRestless(t, path+"2")} {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 8 << 10, Max: roomy.Max}))
		acknowledged := -1
		var err error
		for err == nil {
			acknowledged++
			_, err = s.Add(t.Context(), batch(acknowledged))
		}
		for range 3 {
			require.Equal(t, fault.Unavailable, fault.CodeOf(err))
			require.ErrorContains(t, err, "cannot write to its disk")
			_, err = s.Add(t.Context(), batch(acknowledged))
		}
		_, err = s.Tallies(t.Context(), []store.Key{{}})
		require.NoError(t, err, "reads go on")

		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
		_, err = s.Add(t.Context(), batch(acknowledged))
		require.NoError(t, err)
		checkBatches(t, reopen(t, s), acknowledged+1)
	}
}
