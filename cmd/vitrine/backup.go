package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"vitrine/server/store/backup"
)

type backupCommand struct {
	File string `arg:"" type:"path" help:"Where to write the archive. It holds secrets, so only its owner may read it."`
	clientFlags
}

func (c *backupCommand) Run(ctx context.Context, out io.Writer) error {
	if err := replaceFile(c.File, 0o600, func(file *os.File) error {
		if err := c.download(ctx, "/v1/backup", file); err != nil {
			return err
		}
		if backup.Verify(file) != nil {
			return fmt.Errorf("the archive arrived damaged, so %s is as it was", c.File)
		}
		return nil
	}); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "Wrote and verified %s.\n", c.File)
	return err
}

type restoreCommand struct {
	File string `arg:"" type:"existingfile" help:"An archive from 'vitrine backup'."`
	dataFlags
}

func (c *restoreCommand) Run(ctx context.Context, out io.Writer) error {
	archive, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer archive.Close()
	unlock, err := c.lock()
	if err != nil {
		return err
	}
	defer unlock() //nolint:errcheck // the process is about to end, which frees the lock too
	store, blobs, err := c.openStores(ctx)
	if err != nil {
		return err
	}
	summary, err := backup.Restore(ctx, archive, store, blobs)
	if err := errors.Join(err, store.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Restored %d items and %d files.\n", summary.Items, summary.Files)
	return err
}
