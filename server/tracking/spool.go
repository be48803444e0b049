package tracking

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"vitrine/api"
	"vitrine/server/ledger"
)

// spoolSuffix carries the version of the format: an API event in JSON on each line.
const spoolSuffix = ".v1.jsonl"

// keptSuffix is added to a file that could not all be counted.
const keptSuffix = ".kept"

// spool keeps on disk the events that could not be counted and that nobody will send again.
type spool struct {
	dir string

	mu   sync.Mutex
	file *os.File
	held []byte // lines for which the disk has had no room yet
}

const maxHeld = 32 << 20 // about 200,000 events

// add hands an event to the operating system, so that it outlives the process. On a full disk it
// waits in memory, and the error means that there was no room there either.
func (s *spool) add(row api.Event) error {
	line, err := json.Marshal(row)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.held) > maxHeld {
		return errors.New("an event is lost: the spool cannot be written")
	}
	// The line break comes first, so that a line cut short by a full disk spoils no other.
	waiting := len(s.held) > 0
	if s.held = append(append(s.held, '\n'), line...); !waiting {
		s.write() //nolint:errcheck // turn tries again, and reports it
	}
	return nil
}

// write moves the held lines to the disk. It needs s.mu.
func (s *spool) write() (err error) {
	if len(s.held) == 0 {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.OpenFile(filepath.Join(s.dir, rand.Text()+spoolSuffix), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
	}
	n, err := s.file.Write(s.held)
	if err == nil {
		s.held = nil
	} else {
		s.held = s.held[max(0, bytes.LastIndexByte(s.held[:n], '\n')):]
	}
	return err
}

// turn syncs the open file. If the spool is to be drained, it also closes it, and returns all files.
func (s *spool) turn(drain bool) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unwritten := s.write()
	if s.file != nil {
		if err := s.file.Sync(); !drain {
			return nil, errors.Join(unwritten, err)
		}
		s.file.Close() // what could be kept has been, and draining it is the way to keep the rest
		s.file = nil
	}
	if !drain {
		return nil, unwritten
	}
	entries, err := os.ReadDir(s.dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), spoolSuffix) {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
		}
	}
	return paths, errors.Join(unwritten, err)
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
	met, foreign := map[ledger.Arrived]int64{}, ledger.Arrived{Advertiser: api.DefaultAdvertiser, Fate: ledger.Invalid}
	for lines, more := bufio.NewScanner(file), true; more; {
		var events []event
		now := t.Now()
		for len(events) < 1000 {
			if more = lines.Scan(); !more {
				break
			}
			var row api.Event
			var e event
			if json.Unmarshal(lines.Bytes(), &row) != nil {
				continue // empty, or cut short and written again
			}
			if t.open(row, &e) != nil {
				met[foreign]++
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
	if met[foreign] > 0 {
		zerolog.Ctx(ctx).Error().Str("file", path+keptSuffix).Int64("events", met[foreign]).
			Msg("spooled events were made under another store or a revoked key; to try them again, remove the file's suffix")
		return os.Rename(path, path+keptSuffix)
	}
	return os.Remove(path)
}
