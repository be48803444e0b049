// Package journal keeps a replica's events and bundles as rotated JSON Lines, and reads the journals
// of several replicas back for replay and for training.
//
// Writers may repeat a record, and a crash or a full disk may cut one short. Readers drop both.
package journal

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"vitrine/internal/fault"
)

// DefaultRetention is how long records are kept unless Options says otherwise.
const DefaultRetention = 30 * 24 * time.Hour

const (
	// A file is named after the time when it was begun, and holds at most a span from then.
	nameLayout = "20060102T150405Z"
	extension  = ".jsonl"
	span       = time.Hour

	maxFile = 256 << 20 // a file is closed once it passes this size
	maxLine = 4 << 20
)

// Options are a journal's settings. The zero value of each is its default.
type Options struct {
	Retention time.Duration    // records are deleted within an hour or so of reaching this age
	Now       func() time.Time // the clock that rotates and deletes files
	Log       zerolog.Logger   // for what fails in the background
}

// Journal appends to the files of one folder. It is safe for concurrent use.
type Journal struct {
	dir     string
	options Options
	stop    chan struct{}
	upkeep  sync.WaitGroup

	mu      sync.Mutex
	current *segment   // nil until there is something to write
	retired []*segment // to be synced and closed
	closed  bool
	page    *Page // what is staged, or nil
}

// A segment is a file that this process began. No other is ever appended to, so whatever a crash
// leaves at the end of a file stays at its end.
type segment struct {
	file  *os.File
	begun time.Time
	size  int
	dirty bool // written since the last sync
	torn  bool // the last write stopped inside a line

	named bool // the folder was synced after the file was made; only sync touches it
}

// Open starts a journal in dir, which it makes if need be.
func Open(dir string, options Options) (*Journal, error) {
	if options.Retention < 0 {
		return nil, fault.New(fault.Invalid, "retention", "must not be negative")
	}
	options.Retention = cmp.Or(options.Retention, DefaultRetention)
	if options.Now == nil {
		options.Now = time.Now
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	j := &Journal{dir: dir, options: options, stop: make(chan struct{})}
	if err := j.prune(); err != nil {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	j.upkeep.Go(j.keepUp)
	return j, nil
}

// write takes lines that begin with a newline, to end a torn line if there is one. It needs j.mu.
func (j *Journal) write(lines []byte) error {
	if j.closed {
		return os.ErrClosed
	}
	now := j.options.Now()
	j.retireIfDue(now)
	if j.current == nil {
		name := now.UTC().Format(nameLayout) + "-" + strings.ToLower(rand.Text()[:8]) + extension
		file, err := os.OpenFile(filepath.Join(j.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		j.current = &segment{file: file, begun: now.Truncate(time.Second)}
	}
	s := j.current
	if !s.torn {
		lines = lines[1:]
	}
	n, err := s.file.Write(lines)
	if n > 0 {
		s.size, s.dirty, s.torn = s.size+n, true, lines[n-1] != '\n'
	}
	return err
}

// retireIfDue needs j.mu.
func (j *Journal) retireIfDue(now time.Time) {
	if s := j.current; s != nil && (j.closed || s.size >= maxFile || now.Sub(s.begun) >= span) {
		j.current, j.retired = nil, append(j.retired, s)
	}
}

// Close syncs and closes the journal. Later appends fail.
func (j *Journal) Close() error {
	j.mu.Lock()
	wasClosed := j.closed
	j.closed = true
	j.mu.Unlock()
	if wasClosed {
		return nil
	}
	close(j.stop)
	j.upkeep.Wait()
	return j.sync()
}

func (j *Journal) keepUp() {
	second, minute := time.Tick(time.Second), time.Tick(time.Minute)
	for {
		var err error
		select {
		case <-j.stop:
			return
		case <-second:
			err = j.sync()
		case <-minute:
			err = j.prune()
		}
		if err != nil {
			j.options.Log.Error().Err(err).Msg("journal upkeep failed")
		}
	}
}

// sync puts what was written on the disk, without holding up appends.
func (j *Journal) sync() (err error) {
	j.mu.Lock()
	j.retireIfDue(j.options.Now())
	current, retired := j.current, j.retired
	dirty := current != nil && current.dirty
	if j.retired = nil; dirty {
		current.dirty = false
	}
	j.mu.Unlock()

	for _, s := range retired {
		err = errors.Join(err, s.sync(), s.file.Close())
	}
	if dirty {
		err = errors.Join(err, current.sync())
	}
	return err
}

func (s *segment) sync() error {
	if err := s.file.Sync(); err != nil || s.named {
		return err
	}
	dir, err := os.Open(filepath.Dir(s.file.Name()))
	if err != nil {
		return err
	}
	s.named = true
	return errors.Join(dir.Sync(), dir.Close())
}

// prune deletes the files whose every record is past the retention period.
func (j *Journal) prune() error {
	files, err := os.ReadDir(j.dir)
	oldest := j.options.Now().Add(-j.options.Retention).Add(-span)
	for _, file := range files {
		if begun, ok := begunAt(file.Name()); ok && begun.Before(oldest) {
			err = errors.Join(err, os.Remove(filepath.Join(j.dir, file.Name())))
		}
	}
	return err
}

// begunAt reads the time in a file's name, if it is a journal's file.
func begunAt(name string) (begun time.Time, ok bool) {
	stamp, _, _ := strings.Cut(name, "-")
	begun, err := time.Parse(nameLayout, stamp)
	return begun, err == nil && strings.HasSuffix(name, extension)
}
