package server

import (
	"sync"

	"github.com/goccy/go-yaml"

	"vitrine/api"
	"vitrine/server/console"
)

var contractAsJSON = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(api.Contract) })

func (s *server) consoleRoutes() {
	s.route("GET /", open, hot, func(c *call) error { return console.Serve(c.Writer, c.Request, "index.html") })
	s.route("GET /console/:folder/:file", open, hot, func(c *call) error {
		return console.Serve(c.Writer, c.Request, c.Param("folder")+"/"+c.Param("file"))
	})
	s.route("GET /openapi.json", open, hot, func(c *call) error {
		contract, err := contractAsJSON()
		if err != nil {
			return err
		}
		return c.file("application/json", "no-cache", contract)
	})
}
