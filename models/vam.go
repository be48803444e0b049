package models

import (
	"embed"
	"io/fs"
)

//go:embed vam-starter
var vamFiles embed.FS

// VAM returns the starter VAM, which gives every image the same score, and features that differ.
func VAM() fs.FS { return folder(vamFiles, "vam-starter") }
