package importer

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/internal/every"
	"vitrine/internal/fault"
	"vitrine/server/feed"
)

const (
	saveInterval  = 250 * time.Millisecond
	retryInterval = 500 * time.Millisecond

	// A job's record is written at least this often, and is taken for abandoned after this long.
	heartbeat = 30 * time.Second
	silence   = 10 * time.Minute

	maxErrors = 1000
)

var errStopped = fault.New(fault.Conflict, "", "the import was stopped")

// record is a job as it is stored. Its rows are the first of the file, so a job resumes after them.
type record struct {
	api.Import
	SavedAt time.Time `json:"saved_at"`
}

// at returns the job as it looks at a time.
func (r *record) at(now time.Time) api.Import {
	status := r.Import
	if status.State == api.Running && now.Sub(r.SavedAt) > silence {
		status.State = api.Failed
		status.Failure = "the gateway that holds the file has stopped; start it again to finish the import, or send the file again"
	}
	return status
}

// job is an import in this process.
type job struct {
	Parts
	order
	importer *Importer
	dir      folder

	done    chan struct{}
	refusal error // why the file was refused whole; to be read after done

	mu       sync.Mutex
	progress api.Import
}

func (im *Importer) newJob(dir folder, order order, status api.Import) *job {
	return &job{Parts: im.parts, order: order, importer: im, dir: dir, done: make(chan struct{}), progress: status}
}

// status may share the errors with the job, which only ever appends to them.
func (j *job) status() api.Import {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress
}

func (j *job) update(change func(*api.Import)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.progress)
}

// run does the job once the one before it, if any, has ended. If ctx ends first, the job stays on
// disk for the next process.
func (j *job) run(ctx context.Context, before <-chan struct{}) {
	log := zerolog.Ctx(ctx).With().Str("advertiser", j.Advertiser).Str("import", j.status().ID).Logger()
	working, stop := context.WithCancelCause(log.WithContext(ctx))
	var saving sync.WaitGroup
	saving.Go(func() {
		every.Run(working, saveInterval, "save an import's progress", func(ctx context.Context) error {
			wanted, err := j.save(ctx, j.status())
			if err == nil && !wanted {
				stop(errStopped)
			}
			return err
		})
	})
	err := j.work(working, before)
	stop(nil)
	saving.Wait()
	if cause := context.Cause(working); errors.Is(cause, errStopped) {
		err = cause
	}

	status := j.status()
	switch {
	case ctx.Err() != nil:
		return
	case err == nil:
		status.State, status.BytesRead = api.Done, status.Bytes
	case fault.Refusal(err):
		status.State, status.Failure = api.Failed, err.Error()
	default:
		status.State, status.Failure = api.Failed, "the gateway failed; its log says why"
		log.Error().Err(err).Msg("import failed")
	}
	if err := persist(ctx, func() error { _, err := j.save(ctx, status); return err }); err != nil {
		return
	}
	j.update(func(progress *api.Import) { *progress = status })
	if err := j.dir.remove(); err != nil {
		log.Error().Err(err).Msg("cannot remove an import's files")
	}
}

// save stores a status, unless the job has been stopped and so is no longer wanted.
func (j *job) save(ctx context.Context, status api.Import) (wanted bool, err error) {
	_, err = j.importer.records.Update(ctx, j.Advertiser, status.ID, func(old *record) (*record, error) {
		now := j.Now()
		wanted = old != nil && old.State == api.Running
		if !wanted || status.State == old.State && status.Rows == old.Rows && now.Sub(old.SavedAt).Abs() < heartbeat {
			return nil, nil
		}
		return &record{status, now}, nil
	})
	return wanted, err
}

func (j *job) work(ctx context.Context, before <-chan struct{}) error {
	if before != nil {
		select {
		case <-before:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := j.importer.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.importer.slots.Release(1)

	file, err := os.Open(j.dir.filePath())
	if err != nil {
		return err
	}
	defer file.Close()
	if feed.Content(j.status().Content) == feed.Counts {
		return j.importCounts(ctx, file)
	}
	return j.importProducts(ctx, file)
}

// persist takes a step, which must be safe to repeat, until the store is there for it.
func persist(ctx context.Context, step func() error) error {
	for {
		if err := step(); fault.CodeOf(err) != fault.Unavailable {
			return err
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// reading is one pass over a job's file.
type reading struct {
	ctx    context.Context
	file   io.ReaderAt
	offset int64
}

func (r *reading) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.file.ReadAt(p, r.offset)
	r.offset += int64(n)
	return n, err
}
