package main

type evalCommand struct {
	Conna evalConnaCommand `cmd:"" help:"Compare a Conna with the popularity and own-history rules."`
	VAM   evalVAMCommand   `cmd:"" help:"Compare a VAM with picking a creative at random."`
}
