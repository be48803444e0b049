package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/zeebo/xxh3"
)

// frameHeader is the size of the length and the checksum that precede a frame's patches.
const frameHeader = 16

// redoLog is two files that the generations of layers take turns in. A file is overwritten rather
// than truncated, which spares the file system a journal commit for each write. Checksums are
// seeded with the generation, so reading stops where older frames, or a torn one, begin.
type redoLog struct {
	files  [2]*os.File
	queued []frame
}

type frame struct {
	generation uint64
	offset     int64
	bytes      []byte // begins with room for the header
}

func openLog(path string) (*redoLog, error) {
	l := &redoLog{}
	for i := range l.files {
		file, err := os.OpenFile(fmt.Sprintf("%s.log%d", path, i), os.O_RDWR|os.O_CREATE|syscall.O_DSYNC, 0o600)
		if err != nil {
			return nil, errors.Join(err, l.close())
		}
		l.files[i] = file
	}
	folder, err := os.Open(filepath.Dir(path))
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

// queue takes a layer's new patches for the next flush.
func (l *redoLog) queue(from *layer) {
	if size := len(from.patches); size > frameHeader {
		l.queued = append(l.queued, frame{from.generation, from.logged, from.patches})
		from.logged += int64(size)
		from.patches = make([]byte, frameHeader, min(2*size, 1<<20))
	}
}

// flush makes the queued frames durable, in order. Those that it could not write stay queued.
func (l *redoLog) flush() error {
	for ; len(l.queued) > 0; l.queued = l.queued[1:] {
		f := l.queued[0]
		patches := f.bytes[frameHeader:]
		binary.LittleEndian.PutUint64(f.bytes, uint64(len(patches)))
		binary.LittleEndian.PutUint64(f.bytes[8:], xxh3.HashSeed(patches, f.generation))
		if _, err := l.files[f.generation%2].WriteAt(f.bytes, f.offset); err != nil {
			return err
		}
		l.queued[0] = frame{}
	}
	return nil
}

// read returns the patches of a generation.
func (l *redoLog) read(generation uint64) ([]byte, error) {
	rest, err := os.ReadFile(l.files[generation%2].Name())
	var patches []byte
	for len(rest) > frameHeader {
		size, sum := binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:])
		rest = rest[frameHeader:]
		if size > uint64(len(rest)) || xxh3.HashSeed(rest[:size], generation) != sum {
			break
		}
		patches, rest = append(patches, rest[:size]...), rest[size:]
	}
	return patches, err
}

func (l *redoLog) remove() error {
	return errors.Join(os.Remove(l.files[0].Name()), os.Remove(l.files[1].Name()))
}

func (l *redoLog) close() (err error) {
	for _, file := range l.files {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}
