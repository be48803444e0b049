//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"vitrine/exporter"
)

// python runs a script of bench/peers in the training environment, with the peers' packages beside it.
func (b *bench) python(script string, args ...string) *exec.Cmd {
	python := must(exporter.Python(b.ctx, os.Stderr))
	command := exec.Command(python, append([]string{filepath.Join("bench", "peers", script)}, args...)...)
	command.Env = append(os.Environ(), "ORT_DISABLE_TELEMETRY=1", "OTEL_SDK_DISABLED=true")
	if b.Peers {
		command.Env = append(command.Env, "PYTHONPATH="+b.cached("peers", func(dir string) {
			b.output(exec.Command(python, "-m", "pip", "install", "--quiet", "--target", dir, "-r", "bench/peers/requirements.txt"))
		}))
	}
	return command
}

func (b *bench) output(command *exec.Cmd) []byte {
	var log bytes.Buffer
	command.Stderr = &log
	out, err := command.Output()
	if err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", command.Args, err, &log))
	}
	return out
}

// report is what a program that times itself prints.
type report struct {
	PerSecond float64 `json:"per_second"`
	P50       float64 `json:"p50_ms"`
	P99       float64 `json:"p99_ms"`
	Peak      float64 `json:"peak_mb"`
}

func (b *bench) figures(command *exec.Cmd) result {
	var r report
	check(json.Unmarshal(b.output(command), &r))
	return result{perSecond: r.PerSecond, p50: time.Duration(r.P50 * 1e6), p99: time.Duration(r.P99 * 1e6), peak: int64(r.Peak * 1e6)}
}

func (b *bench) wabbit(task string) func() result {
	return func() result { return b.figures(b.python("wabbit.py", task)) }
}

// litServe tries a few settings of LitServe's batching, and returns the best as a contender.
func (b *bench) litServe(model, graph, expected string, body func(i int) any) func() result {
	if graph == "" {
		graph = b.cached("resnet18.onnx", func(path string) { b.output(b.python("lit.py", "export", path)) })
	}
	measure := func(batch string) (r result) {
		b.scope(func() {
			server := b.spawn(func(port string) *exec.Cmd { return b.python("lit.py", model, graph, "--port", port, "--batch", batch) })
			for healthy := false; !healthy; time.Sleep(200 * time.Millisecond) {
				response, err := http.Get("http://" + server.address + "/health")
				check(err)
				check(response.Body.Close())
				healthy = response.StatusCode == http.StatusOK
			}
			r = b.measure(load{to: server, connections: 32, judge: expect(expected, 1), next: cycle(1000, func(i int) []byte {
				return httpRequest(nil, "/predict", "", must(json.Marshal(body(i))))
			})})
		})
		return r
	}
	best := "1"
	if measure("8").perSecond > measure(best).perSecond {
		best = "8"
	}
	return func() result { return measure(best) }
}
