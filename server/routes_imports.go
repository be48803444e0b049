package server

import (
	"cmp"
	"errors"
	"io"
	"net/http"

	"vitrine/api"
	"vitrine/server/access"
	"vitrine/server/importer"
)

func (s *server) importRoutes() {
	s.route("POST /v1/imports", access.Admin, patient, s.startImport)
	s.route("GET /v1/imports", access.Admin, usual, func(c *call) error {
		jobs, err := s.Importer.List(c.ctx, c.grant.Advertiser)
		return c.reply(api.ImportList{Imports: jobs}, err)
	})
	s.route("GET /v1/imports/:id", access.Admin, quick, func(c *call) error {
		return c.reply(s.Importer.Get(c.ctx, c.grant.Advertiser, c.Param("id")))
	})
	s.route("DELETE /v1/imports/:id", access.Admin, quick, func(c *call) error {
		return c.done(s.Importer.Stop(c.ctx, c.grant.Advertiser, c.Param("id")))
	})
	s.route("GET /v1/export", access.Admin, patient, s.export)
}

func (s *server) startImport(c *call) error {
	dryRun, err1 := c.flag("dry_run")
	create, err2 := c.flag("create")
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	if c.Request.ContentLength > importer.MaxUpload {
		return tooLarge(importer.MaxUpload)
	}
	c.Request.Body = explained{http.MaxBytesReader(c.Writer, c.Request.Body, importer.MaxUpload)}
	upload := importer.Upload{File: c.Request.Body}
	upload.Form, _ = c.Request.MultipartReader() // any other body is the file itself
	job, err := s.Importer.Start(c.ctx, c.grant.Advertiser, upload, importer.Options{DryRun: dryRun, Create: create})
	if err == nil && job.State == api.Running {
		c.Header("Location", "/v1/imports/"+job.ID)
		return c.encode(http.StatusAccepted, jsonType, job)
	}
	return c.reply(job, err)
}

// explained is a body whose errors are faults.
type explained struct{ io.ReadCloser }

func (e explained) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, unreadable(err)
}

func (s *server) export(c *call) error {
	format, err := c.choice("format", "jsonl", "csv")
	if err != nil {
		return err
	}
	advertiser, urls := c.grant.Advertiser, c.urls()
	export := importer.Export{Products: s.Catalog.Products, Advertiser: advertiser, ImageURL: func(hash string) string {
		return urls.Image(s.Keyring.ImageReference(advertiser, hash))
	}}
	if export.VAM, err = s.Registry.VAMVersion(c.ctx, advertiser); err != nil {
		return err
	}
	if format == "csv" {
		c.attachment("text/csv; charset=utf-8", "catalogue.csv")
		return export.WriteCSV(c.ctx, c.Writer)
	}
	c.attachment("application/x-ndjson", "catalogue.jsonl")
	return export.WriteJSONLines(c.ctx, c.Writer)
}
