package main

import (
	"os"
	"strings"

	"vitrine/exporter"
)

type trainCommand struct {
	Conna trainConnaCommand `cmd:"" help:"Train a model that composes bundles."`
	VAM   trainVAMCommand   `cmd:"" help:"Train a model that scores images."`
}

// trainFlags are the flags that training any model takes.
type trainFlags struct {
	Out      string `required:"" type:"path" placeholder:"DIR" help:"Folder for the model, which is named after it."`
	Epochs   int    `help:"Most passes over the data (default: chosen for the data)."`
	Seed     int    `default:"1" help:"Seed of every random choice."`
	Torchrun string `placeholder:"FLAGS" help:"Train under torchrun with these flags, such as --torchrun='--standalone --nproc-per-node=2'."`
}

func (f trainFlags) launch() exporter.Launch {
	return exporter.Launch{Torchrun: strings.Fields(f.Torchrun), Log: os.Stderr}
}
