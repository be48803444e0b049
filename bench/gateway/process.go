//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"

	"vitrine/api"
)

// process is a server on loopback, which ends with its scope.
type process struct {
	address string
	command *exec.Cmd
}

// spawn starts the command that a function gives for a free port, and waits until it listens.
func (b *bench) spawn(command func(port string) *exec.Cmd) *process {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	check(listener.Close())
	p := &process{address: listener.Addr().String(), command: command(strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))}
	var log bytes.Buffer
	p.command.Stdout, p.command.Stderr, p.command.SysProcAttr = &log, &log, &syscall.SysProcAttr{Setpgid: true}
	check(p.command.Start())
	b.cleanups = append(b.cleanups, p.kill)
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(2 * time.Millisecond) {
		if conn, err := net.Dial("tcp", p.address); err == nil {
			check(conn.Close())
			return p
		}
	}
	p.kill()
	panic(fmt.Sprintf("%v did not start:\n%s", p.command.Args, &log))
}

// kill ends the process and those that it started.
func (p *process) kill() {
	if p.command.ProcessState == nil {
		_, _ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL), p.command.Wait()
	}
}

// peak returns the most memory that the process and its children have had resident, summed.
func (p *process) peak() int64 { return peakOf(strconv.Itoa(p.command.Process.Pid)) }

func peakOf(pid string) (peak int64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status") // a child may just have ended
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		peak = must(strconv.ParseInt(strings.Fields(rest)[0], 10, 64)) << 10
	}
	children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
	for child := range strings.FieldsSeq(string(children)) {
		peak += peakOf(child)
	}
	return peak
}

// folder returns an empty folder on the cache's disk, where a synchronous write costs what it should.
func (b *bench) folder() string {
	check(os.MkdirAll(b.Cache, 0o755))
	dir := must(os.MkdirTemp(b.Cache, "run"))
	b.cleanups = append(b.cleanups, func() { os.RemoveAll(dir) })
	return dir
}

// cached returns a path in the cache, which a function fills the first time.
func (b *bench) cached(name string, fill func(path string)) string {
	path := filepath.Join(b.Cache, name)
	if _, err := os.Stat(path); err != nil {
		made := filepath.Join(b.folder(), name)
		fill(made)
		check(os.Rename(made, path))
	}
	return path
}

type redisServer struct {
	*process
	*redis.Client
}

// redis starts a server that syncs every write before it answers.
func (b *bench) redis() redisServer {
	dir := b.folder()
	p := b.spawn(func(port string) *exec.Cmd {
		return exec.Command("redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--save", "", "--appendonly", "yes", "--appendfsync", "always")
	})
	client := redis.NewClient(&redis.Options{Addr: p.address, ReadTimeout: time.Minute})
	b.cleanups = append(b.cleanups, func() { client.Close() })
	return redisServer{p, client}
}

func (r redisServer) flag() string { return "--store=redis://" + r.address }

const operatorKey = "bench"

type gateway struct {
	*process
	key string // of the serve scope, as an ad server has
}

func (b *bench) gateway(flags ...string) gateway {
	dir := b.folder()
	g := gateway{process: b.spawn(func(port string) *exec.Cmd {
		return exec.Command(b.Program, append([]string{"serve", "--listen=127.0.0.1:" + port, "--data", dir, "--api-key", operatorKey}, flags...)...)
	})}
	g.key = call[api.Key](g, "POST /v1/keys", api.KeySettings{Scope: api.ScopeServe}).Secret
	return g
}

func (g gateway) cli(b *bench, args ...string) *exec.Cmd {
	return exec.Command(b.Program, append(args, "--url", "http://"+g.address, "--api-key", operatorKey)...)
}

// fetch makes a request outside any load, and returns the reply's body. Bytes are sent as they are.
func (g gateway) fetch(route string, body any) []byte {
	data, raw := body.([]byte)
	if !raw && body != nil {
		data = must(json.Marshal(body))
	}
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequest(method, "http://"+g.address+path, bytes.NewReader(data)))
	request.Header.Set("Authorization", "Bearer "+operatorKey)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	reply := must(io.ReadAll(response.Body))
	if response.StatusCode >= 300 {
		panic(fmt.Sprintf("%s: %s", route, reply))
	}
	return reply
}

func call[T any](g gateway, route string, body any) (reply T) {
	check(json.Unmarshal(g.fetch(route, body), &reply))
	return reply
}
