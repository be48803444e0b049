package models

import (
	"embed"
	"io/fs"
)

//go:embed conna-demo
var connaFiles embed.FS

// Conna returns the starter Conna, which knows only the demo's simulated shop.
func Conna() fs.FS { return folder(connaFiles, "conna-demo") }
