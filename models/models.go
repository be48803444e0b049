// Package models holds the starter models, which are built into the program. Each folder's card
// says what its model has seen, and how to rebuild it.
package models

import (
	"embed"
	"io/fs"
)

func folder(files embed.FS, name string) fs.FS {
	sub, err := fs.Sub(files, name)
	if err != nil {
		panic(err) // The name is a constant, and valid.
	}
	return sub
}
