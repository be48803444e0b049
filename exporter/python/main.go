// Python runs the interpreter of the pinned training environment, which it sets up on first use:
//
//	go run -C exporter ./python -m pytest
package main

import (
	"context"
	"log"
	"os"
	"syscall"

	"vitrine/exporter"
)

func main() {
	python, err := exporter.Python(context.Background(), os.Stderr)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(syscall.Exec(python, append([]string{python}, os.Args[1:]...), os.Environ()))
}
