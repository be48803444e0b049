package tracking

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"vitrine/api"
	"vitrine/server/ledger"
)

// spoolSuffix carries the version of the format: an API event in JSON on each line.
const spoolSuffix = ".v1.jsonl"

// spool keeps on disk the events that could not be counted and that nobody will send again.
type spool struct {
	dir string

	mu   sync.Mutex
	file *os.File
}

// add hands an event to the operating system, so that it outlives the process.
func (s *spool) add(row api.Event) error {
	line, err := json.Marshal(row)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.OpenFile(filepath.Join(s.dir, rand.Text()+spoolSuffix), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return fmt.Errorf("spool an event: %w", err)
		}
	}
	// The line break comes first, so that a line cut short by a full disk spoils no other.
	_, err = s.file.Write(append([]byte{'\n'}, line...))
	return err
}

// turn syncs the open file. If the spool is to be drained, it also closes it, and returns all files.
func (s *spool) turn(drain bool) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		if err := s.file.Sync(); !drain {
			return nil, err
		}
		s.file.Close() // what could be kept has been, and draining it is the way to keep the rest
		s.file = nil
	}
	if !drain {
		return nil, nil
	}
	entries, err := os.ReadDir(s.dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), spoolSuffix) {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
		}
	}
	return paths, err
}

func (s *spool) close() error {
	_, err := s.turn(true)
	return err
}

// drain counts what is in the spool. A file goes only once all of it has been counted; reading one
// again after a failure is harmless.
func (t *Tracker) drain(ctx context.Context) error {
	paths, err := t.spool.turn(!t.Products.Store.Down())
	for _, path := range paths {
		if err := t.drainFile(ctx, path); err != nil {
			return err
		}
	}
	return err
}

func (t *Tracker) drainFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	met := map[ledger.Arrived]int64{}
	for lines, more := bufio.NewScanner(file), true; more; {
		var events []event
		now := t.Now()
		for len(events) < 1000 {
			if more = lines.Scan(); !more {
				break
			}
			var row api.Event
			var e event
			if json.Unmarshal(lines.Bytes(), &row) != nil || t.open(row, &e) != nil {
				continue
			}
			// It came in time, so it counts for as long as its marks are sure to last.
			if fate, reason := e.screen(now.Add(time.Hour-ledger.Grace), false); reason != nil {
				met[ledger.Arrived{Advertiser: e.Advertiser, Fate: fate}]++
			} else {
				events = append(events, e)
			}
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		fates, err := t.count(ctx, events, now)
		cancel()
		if err = errors.Join(err, lines.Err()); err != nil {
			return err
		}
		for i, fate := range fates {
			met[ledger.Arrived{Advertiser: events[i].Advertiser, Fate: fate}]++
		}
	}
	for a, n := range met {
		t.arrivals.add(a.Advertiser, a.Fate, n, t.Now())
	}
	return os.Remove(path)
}
