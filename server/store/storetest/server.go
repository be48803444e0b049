package storetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// patience is how long a test waits for servers on a busy machine.
const patience = 60 * time.Second

// Redis starts a durable Redis for the length of a test, and returns its URL.
func Redis(t testing.TB) string { return StartServer(t).URL() }

// Server is a real Redis on loopback, which ends with the test. Its methods fail the test rather
// than return errors, so they belong in the test's goroutine.
type Server struct {
	Addr string

	t       testing.TB
	command []string
	dir     string
	process *exec.Cmd
}

// StartServer starts $VITRINE_TEST_REDIS_SERVER, or else the redis-server in PATH. It syncs every
// write, unless settings (lines of redis.conf) say otherwise.
func StartServer(t testing.TB, settings ...string) *Server {
	t.Helper()
	return start(t, []string{"appendonly yes", "appendfsync always", `save ""`, "repl-diskless-sync-delay 0"}, settings)
}

func start(t testing.TB, defaults, settings []string, flags ...string) *Server {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("VITRINE_TEST_REDIS_SERVER"), "redis-server"))
	require.NoError(t, err, "this test needs a real Redis: install redis-server, or name one in VITRINE_TEST_REDIS_SERVER")

	port := FreePort(t)
	s := &Server{Addr: "127.0.0.1:" + port, t: t, dir: t.TempDir()}
	file := filepath.Join(s.dir, "redis.conf")
	lines := append(append([]string{"bind 127.0.0.1", "port " + port, "logfile log"}, defaults...), settings...)
	require.NoError(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	s.command = append([]string{program, file}, flags...)
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// URL returns the server's address as a store's URL.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Start starts a killed server again, with its files and its port.
func (s *Server) Start() {
	s.t.Helper()
	s.process = exec.Command(s.command[0], s.command[1:]...)
	s.process.Dir = s.dir
	// With a pipe for its output, Wait also waits for a child that is still rewriting the server's files.
	s.process.Stdout, s.process.WaitDelay = io.Discard, 10*time.Second
	require.NoError(s.t, s.process.Start())
	s.await("answer", func() bool {
		_, err := s.try("PING")
		_, refused := errors.AsType[redis.Error](err)
		return err == nil || refused && !redis.IsLoadingError(err)
	})
}

// Kill ends the server at once, as a crash would.
func (s *Server) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait() // reports the signal
	}
	s.process = nil
}

// Signal sends the server a signal, such as SIGSTOP to make it hang and SIGCONT to end that.
func (s *Server) Signal(signal os.Signal) {
	s.t.Helper()
	require.NoError(s.t, s.process.Process.Signal(signal))
}

// Do runs a command and returns its reply.
func (s *Server) Do(args ...any) any {
	s.t.Helper()
	reply, err := s.try(args...)
	require.NoError(s.t, err, "%v", args)
	return reply
}

func (s *Server) try(args ...any) (any, error) {
	if conn, err := net.Dial("tcp", s.Addr); err != nil { // the client would log this, and back off
		return nil, err
	} else if err := conn.Close(); err != nil {
		return nil, err
	}
	client := redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: 2, MaxRetries: -1, ReadTimeout: patience, DisableIdentity: true})
	defer client.Close()
	return client.Do(context.Background(), args...).Result()
}

// says reports whether the reply to a command, or its error, holds a text.
func (s *Server) says(text string, args ...any) bool {
	reply, err := s.try(args...)
	return strings.Contains(fmt.Sprint(reply, err), text)
}

func (s *Server) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			s.t.Fatalf("Redis at %s did not %s. Its log:\n%s", s.Addr, what, log)
		}
	}
}

// Info returns a number from the server's INFO, such as "used_memory".
func (s *Server) Info(field string) float64 {
	s.t.Helper()
	_, rest, _ := strings.Cut(s.Do("INFO").(string), "\n"+field+":")
	text, _, _ := strings.Cut(rest, "\r")
	number, err := strconv.ParseFloat(text, 64)
	require.NoError(s.t, err, field)
	return number
}
