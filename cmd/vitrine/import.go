package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/feed"
)

const (
	pollInterval = 100 * time.Millisecond
	// pollPatience is how long a gateway may be away, as for a restart, before polling gives up.
	pollPatience = 2 * time.Minute
	shownErrors  = 50
)

type importCommand struct {
	File   string `arg:"" type:"path" help:"A product feed or a table of past counts: Google Merchant text or XML, CSV, JSON or JSON Lines."`
	DryRun bool   `help:"Check every row, and change nothing."`
	Images string `placeholder:"DIR" type:"existingdir" help:"Folder in which to look for the file's images, before its own."`
	Create bool   `help:"Create the products and creatives that a table of counts names."`
	clientFlags
}

func (c *importCommand) Run(ctx context.Context, out io.Writer) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	return c.withClient(ctx, func(gateway *client) error {
		job, err := c.upload(ctx, gateway, file)
		if err == nil {
			err = follow(ctx, gateway, &job)
		}
		if err != nil {
			return err
		}
		return summarize(out, job)
	})
}

func (c *importCommand) upload(ctx context.Context, gateway *client, file *os.File) (job api.Import, err error) {
	info, err := file.Stat()
	if err != nil {
		return job, err
	}
	if info.IsDir() {
		return job, fmt.Errorf("%s is a folder; give a feed that lists its images, and the folder as --images", c.File)
	}
	bar := newByteBar(info.Size(), "sending")
	defer bar.Finish() //nolint:errcheck // only the picture of progress can fail
	form := newFeedForm(ctx, io.TeeReader(file, bar), c.Images, c.File)
	defer form.Close()
	body, err := gateway.send(ctx, http.MethodPost, fmt.Sprintf("/v1/imports?dry_run=%t&create=%t", c.DryRun, c.Create), form)
	if err != nil {
		return job, err
	}
	defer body.Close()
	return job, json.UnmarshalRead(body, &job)
}

// follow polls a job until it ends. If ctx ends first, as on Ctrl-C, it stops the job.
func follow(ctx context.Context, gateway *client, job *api.Import) error {
	path, bar := "/v1/imports/"+job.ID, newByteBar(job.Bytes, "importing")
	defer bar.Finish() //nolint:errcheck // only the picture of progress can fail
	for heard := time.Now(); job.State == api.Running; {
		_ = bar.Set64(job.BytesRead)
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			return errors.Join(errors.New("interrupted; the rows imported so far stay"), gateway.call(ctx, http.MethodDelete, path, nil, nil))
		}
		err := gateway.call(ctx, http.MethodGet, path, nil, job)
		if err == nil {
			heard = time.Now()
		} else if fault.CodeOf(err) == fault.NotFound || time.Since(heard) > pollPatience {
			return fmt.Errorf("lost sight of %s, which may still be running: %w", path, err)
		}
	}
	return nil
}

func newByteBar(size int64, description string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(size, 1), progressbar.OptionSetDescription(description),
		progressbar.OptionSetVisibility(size > 0 && term.IsTerminal(int(os.Stderr.Fd()))), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(pollInterval), progressbar.OptionClearOnFinish())
}

// summarize prints what became of the rows, and returns an error unless all were taken.
func summarize(out io.Writer, job api.Import) error {
	shown := job.Errors[:min(len(job.Errors), shownErrors)]
	for _, row := range shown {
		fmt.Fprintf(out, "line %d, %q: %s\n", row.Line, row.ID, row.Reason)
	}
	if more := job.Rejected - len(shown); more > 0 {
		fmt.Fprintf(out, "and %d more; GET /v1/imports/%s has the first %d\n", more, job.ID, len(job.Errors))
	}
	switch {
	case job.State == api.Failed && job.Rows == 0:
	case feed.Content(job.Content) == feed.Counts:
		fmt.Fprintf(out, "Rows of counts: %d added, %d added before, %d rejected.\n", job.Created, job.Unchanged, job.Rejected)
	default:
		fmt.Fprintf(out, "Products: %d created, %d updated, %d unchanged, %d rejected.\n", job.Created, job.Updated, job.Unchanged, job.Rejected)
	}
	if job.DryRun {
		fmt.Fprintln(out, "This was a dry run: nothing was changed, and no image was fetched.")
	}
	switch {
	case job.State == api.Failed:
		return errors.New(job.Failure)
	case job.Rejected > 0:
		return fmt.Errorf("rejected %d of %d rows; mend them and import the whole file again", job.Rejected, job.Rows)
	}
	return nil
}
