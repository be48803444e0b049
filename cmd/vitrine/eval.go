package main

type evalCommand struct {
	Conna evalConnaCommand `cmd:"" help:"Compare a Conna with the popularity and own-history rules."`
}
