// Package importer moves catalogues and past counts in and out in bulk.
//
// An import is a job. Its file lies on the replica that took it, which does the work and takes it
// up again after a restart. Its state lies in the store, so that any replica can tell of it.
package importer

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/catalog"
	"vitrine/server/state"
	"vitrine/server/store"
	"vitrine/server/tracking"
)

const (
	// An advertiser's jobs run one at a time, in order, so that none can crowd out another's.
	maxRunning = 4
	// A replica holds this many jobs, counting those that wait and those still being uploaded.
	maxHeld     = 128
	maxHeldEach = 16 // of one advertiser

	// Start waits this long for the end of a file of up to this size.
	patience  = 15 * time.Second
	smallFile = 4 << 20

	keptJobs     = 50 // of one advertiser
	listedErrors = 10
)

// Parts are what an importer works with.
type Parts struct {
	Catalog *catalog.Catalog
	Tracker *tracking.Tracker
	Dir     string // for the files of jobs that have not ended
	Now     func() time.Time
}

// Options varies what a job does.
type Options struct {
	DryRun bool `json:"dry_run"` // check every row, and change nothing
	Create bool `json:"create"`  // create the products and creatives that counts name
}

// Importer runs one replica's jobs, and tells of every replica's.
type Importer struct {
	parts   Parts
	records state.Table[record]
	slots   *semaphore.Weighted // first come, first served

	ctx  context.Context // of every job
	stop context.CancelFunc
	jobs sync.WaitGroup

	mu     sync.Mutex
	held   int
	queues map[string]*queue // by advertiser
}

type queue struct {
	held int
	last chan struct{} // is closed when the latest job ends; nil before the first
}

// New takes up the jobs that an earlier process left in the folder. Jobs log to ctx's logger, and
// run until Close.
func New(ctx context.Context, parts Parts) (*Importer, error) {
	im := &Importer{
		parts:   parts,
		records: state.Table[record]{Store: parts.Catalog.Products.Store, Kind: "import", Quiet: true},
		slots:   semaphore.NewWeighted(maxRunning),
		queues:  map[string]*queue{},
	}
	jobs, err := im.unfinished(ctx)
	if err != nil {
		return nil, fmt.Errorf("resume imports: %w", err)
	}
	im.ctx, im.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, j := range jobs {
		im.hold(j.Advertiser)
		im.enqueue(j)
	}
	return im, nil
}

// unfinished returns the jobs in the folder, oldest first, and clears away everything else.
func (im *Importer) unfinished(ctx context.Context) (jobs []*job, err error) {
	if err := os.MkdirAll(im.parts.Dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(im.parts.Dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		dir := folder(filepath.Join(im.parts.Dir, entry.Name()))
		order, err := dir.order()
		if err != nil {
			return nil, err
		}
		var stored *record
		if order != nil {
			if stored, err = im.records.Find(ctx, order.Advertiser, entry.Name()); err != nil {
				return nil, err
			}
		}
		if stored != nil && stored.State == api.Running {
			jobs = append(jobs, im.newJob(dir, *order, stored.Import))
		} else if err := dir.remove(); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

// Close halts the jobs, which the next process on the folder carries on.
func (im *Importer) Close() error {
	im.mu.Lock()
	im.stop()
	im.mu.Unlock()
	im.jobs.Wait()
	return nil
}

// Start saves an upload and queues its job. It waits a while for a small file's job to end. A file
// that proves unreadable before Start returns is a fault, and has changed nothing.
func (im *Importer) Start(ctx context.Context, advertiser string, upload Upload, options Options) (api.Import, error) {
	if held, heldEach := im.hold(advertiser); held > maxHeld || heldEach > maxHeldEach {
		im.release(advertiser)
		return api.Import{}, fault.New(fault.RateLimited, "", "too many imports are in hand; wait for one to end, or stop one")
	}
	j, err := im.accept(ctx, upload, order{Format: format, Advertiser: advertiser, Options: options})
	if err != nil {
		im.release(advertiser)
		return api.Import{}, err
	}
	if im.enqueue(j); j.status().Bytes > smallFile {
		return j.status(), nil
	}
	select {
	case <-j.done:
		return j.status(), j.refusal
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return j.status(), nil
}

// accept makes a job that will survive a crash.
func (im *Importer) accept(ctx context.Context, upload Upload, order order) (j *job, err error) {
	now := im.parts.Now().UTC()
	id := fmt.Sprintf("%016x-%.8s", now.UnixNano(), rand.Text()) // so that ids sort by time
	dir := folder(filepath.Join(im.parts.Dir, id))
	defer func() {
		if err != nil {
			dir.remove() //nolint:errcheck // the next start clears what is left
		}
	}()
	size, content, err := dir.fill(upload, order)
	if err != nil {
		return nil, err
	}
	if err := im.forgetOld(ctx, order.Advertiser); err != nil {
		return nil, err
	}
	status := api.Import{ID: id, State: api.Running, Content: string(content), DryRun: order.DryRun, StartedAt: now, Bytes: size}
	return im.newJob(dir, order, status), im.records.Set(ctx, order.Advertiser, id, &record{status, im.parts.Now()})
}

// hold counts a job in, and returns how many the replica and the advertiser then hold.
func (im *Importer) hold(advertiser string) (held, heldEach int) {
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.queues[advertiser] == nil {
		im.queues[advertiser] = new(queue)
	}
	im.held++
	im.queues[advertiser].held++
	return im.held, im.queues[advertiser].held
}

func (im *Importer) release(advertiser string) {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.held--
	if im.queues[advertiser].held--; im.queues[advertiser].held == 0 {
		delete(im.queues, advertiser)
	}
}

// enqueue has a held job run after its advertiser's others.
func (im *Importer) enqueue(j *job) {
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.ctx.Err() != nil {
		return
	}
	q, last := im.queues[j.Advertiser], make(chan struct{})
	before := q.last
	q.last = last
	im.jobs.Go(func() {
		j.run(im.ctx, before)
		im.release(j.Advertiser)
		close(j.done)
		if before != nil {
			<-before // a job that was stopped in the queue must not let the next one overtake
		}
		close(last)
	})
}

// Get returns a job, or a fault.NotFound.
func (im *Importer) Get(ctx context.Context, advertiser, id string) (api.Import, error) {
	stored, err := im.records.Get(ctx, advertiser, id)
	if err != nil {
		return api.Import{}, err
	}
	return stored.at(im.parts.Now()), nil
}

// List returns an advertiser's recent jobs, newest first, each with its first few errors.
func (im *Importer) List(ctx context.Context, advertiser string) ([]api.Import, error) {
	rows, err := im.records.All(ctx, advertiser)
	var jobs []api.Import
	for _, row := range slices.Backward(rows) {
		status := row.Value.at(im.parts.Now())
		status.Errors = status.Errors[:min(len(status.Errors), listedErrors)]
		jobs = append(jobs, status)
	}
	return jobs, err
}

// Stop ends a job, on whichever replica. What it has imported stays.
func (im *Importer) Stop(ctx context.Context, advertiser, id string) error {
	_, err := im.records.Update(ctx, advertiser, id, func(stored *record) (*record, error) {
		if stored == nil {
			return nil, im.records.Missing(id)
		}
		if stored.State == api.Running {
			stored.State, stored.Failure = api.Failed, errStopped.Error()
		}
		return stored, nil
	})
	return err
}

// forgetOld makes room for one more of an advertiser's jobs.
func (im *Importer) forgetOld(ctx context.Context, advertiser string) error {
	rows, err := im.records.All(ctx, advertiser)
	for _, row := range rows[:max(0, len(rows)-keptJobs+1)] {
		if err == nil && row.Value.at(im.parts.Now()).State != api.Running {
			err = im.records.Store.Delete(ctx, []store.Key{im.records.Key(advertiser, row.ID)})
		}
	}
	return err
}
