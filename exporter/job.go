package exporter

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"vitrine/internal/fault"
)

// Job is one run of the Python code: arrays go in through Append, and files come out in Out.
// Its folder outlives an interrupted run, and the same job, given again, resumes from the checkpoint there.
type Job struct {
	dir    string
	lock   *flock.Flock
	arrays map[string]*array
	digest *xxh3.Hasher
	err    error // the first of Append's errors, which Run returns
}

type array struct {
	Type  string `json:"type"`
	Shape []int  `json:"shape"`
}

// Launch says how the Python code is started.
type Launch struct {
	// Torchrun holds torchrun's own flags, such as --nnodes=2. Without any, one process trains alone.
	Torchrun []string
	// Log receives progress. It may be nil.
	Log io.Writer
}

// NewJob starts a job that will make the folder out. It works in a hidden folder beside that, on the same
// file system, so that the result can be renamed into place.
func NewJob(out string) (*Job, error) {
	out, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(filepath.Dir(out), "."+filepath.Base(out)+".training")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	j := &Job{dir: dir, lock: flock.New(filepath.Join(dir, "lock")), arrays: map[string]*array{}, digest: xxh3.New()}
	if locked, err := j.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fault.New(fault.Conflict, "out", "another process is training %s", out))
	}
	for _, name := range []string{"arrays", "source", "out"} {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.RemoveAll(path), os.Mkdir(path, 0o755)); err != nil {
			return nil, errors.Join(err, j.Close())
		}
	}
	return j, nil
}

// Append adds rows to an array that Python reads as job.array(name). rowShape is the shape of one row, and
// is empty for a vector. Rows go straight to disk; a failure is reported by Run.
func Append[T uint8 | int32 | int64 | float32 | float64](j *Job, name string, values []T, rowShape ...int) {
	if j.arrays[name] == nil {
		j.arrays[name] = &array{Type: fmt.Sprintf("%T", T(0)), Shape: slices.Concat([]int{0}, rowShape)}
	}
	rows := len(values)
	for _, n := range rowShape {
		rows /= max(n, 1)
	}
	j.arrays[name].Shape[0] += rows

	file, err := os.OpenFile(filepath.Join(j.dir, "arrays", name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		err = cmp.Or(binary.Write(io.MultiWriter(file, j.digest), binary.NativeEndian, values), file.Close())
	}
	j.err = cmp.Or(j.err, err)
}

// Run calls run(job) in a Python module, such as "vitrine_exporter.conna.train", with settings as JSON.
func (j *Job) Run(ctx context.Context, module string, settings any, launch Launch) error {
	if err := cmp.Or(j.err, j.describe(module, settings)); err != nil {
		return fmt.Errorf("writing the training data: %w", err)
	}
	log := cmp.Or(launch.Log, io.Discard)
	python, err := Python(ctx, log)
	if err != nil {
		return err
	}
	code := filepath.Join(j.dir, "source")
	if err := cmp.Or(os.RemoveAll(code), os.CopyFS(code, source)); err != nil {
		return err
	}

	args := []string{python}
	if len(launch.Torchrun) > 0 {
		args = slices.Concat(args, []string{"-m", "torch.distributed.run"}, launch.Torchrun)
	}
	cmd := command(ctx, log, append(args, "-m", "vitrine_exporter", j.dir)...)
	// The user's own settings come later, and so win. Threads that spin as they wait are ruinous on a busy machine.
	defaults := []string{"OMP_WAIT_POLICY=PASSIVE"}
	if len(launch.Torchrun) == 0 {
		// PyTorch counts the host's cores, where Go also heeds a container's quota.
		defaults = append(defaults, fmt.Sprint("OMP_NUM_THREADS=", runtime.GOMAXPROCS(0)))
	}
	path := strings.Join(append([]string{code}, filepath.SplitList(os.Getenv("PYTHONPATH"))...), string(os.PathListSeparator))
	cmd.Env = slices.Concat(defaults, os.Environ(), []string{"PYTHONSAFEPATH=1", "PYTHONPATH=" + path})
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("training stopped, and the same command will resume it: %w", cmp.Or(ctx.Err(), err))
	}
	return nil
}

func (j *Job) describe(module string, settings any) error {
	description := map[string]any{"module": module, "settings": settings, "arrays": j.arrays}
	if err := json.MarshalWrite(j.digest, description, json.Deterministic(true)); err != nil {
		return err
	}
	description["checkpoint"] = fmt.Sprintf("checkpoint-%016x.pt", j.digest.Sum64())
	text, err := json.Marshal(description)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(j.dir, "job.json"), text, 0o644)
}

// Out is the folder that Python writes to. Under torchrun, it stays empty on every machine but the first.
func (j *Job) Out() string { return filepath.Join(j.dir, "out") }

// Remove deletes the job's folder with its checkpoints, once the result has been moved out of it.
func (j *Job) Remove() error { return os.RemoveAll(j.dir) }

// Close lets another process take up the job.
func (j *Job) Close() error { return j.lock.Close() }
