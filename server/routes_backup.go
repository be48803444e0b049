package server

import (
	"net/http"
	"time"

	"vitrine/server/access"
	"vitrine/server/store/backup"
)

// A backup holds every image, and may take far longer than any other request.
const backupTimeout = 24 * time.Hour

func (s *server) backupRoutes() {
	s.route("GET /v1/backup", access.Operator, backupTimeout, func(c *call) error {
		deadline, _ := c.ctx.Deadline()
		if err := http.NewResponseController(c.Writer).SetWriteDeadline(deadline); err != nil {
			return err
		}
		c.Header("Cache-Control", "no-store")
		c.attachment("application/octet-stream", "vitrine.backup")
		_, err := backup.Write(c.ctx, c.Writer, s.Store, s.Blobs)
		return err
	})
}
