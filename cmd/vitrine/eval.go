package main

import (
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type evalCommand struct {
	Conna evalConnaCommand `cmd:"" help:"Compare a Conna with the popularity and own-history rules."`
	VAM   evalVAMCommand   `cmd:"" help:"Compare a VAM with picking a creative at random."`
}

// reportFlags say how an evaluation is shown.
type reportFlags struct {
	JSON bool `help:"Print the report as JSON."`
}

func (f reportFlags) print(out io.Writer, report fmt.Stringer) error {
	if f.JSON {
		return json.MarshalEncode(jsontext.NewEncoder(out), report)
	}
	_, err := fmt.Fprint(out, report)
	return err
}
