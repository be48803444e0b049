package state

import (
	"cmp"
	"context"

	"vitrine/internal/fault"
)

// format is the version of the gateway's records and of its counters' names, in whichever store. A
// new optional field keeps it. A change that an older build would misread or undo raises it.
const format = 1

// CheckFormat marks a new store with this build's format, and refuses any other.
func (s *Store) CheckFormat(ctx context.Context) error {
	found, err := Table[int]{Store: s, Kind: "format", Quiet: true}.Update(ctx, "", "records", func(old *int) (*int, error) {
		return cmp.Or(old, new(format)), nil
	})
	if err == nil && *found != format {
		return fault.New(fault.Invalid, "store", "holds records of format %d, and this build reads format %d: use the build that wrote them", *found, format)
	}
	return err
}
