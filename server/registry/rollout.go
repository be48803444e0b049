package registry

import (
	"slices"
	"time"

	"vitrine/internal/fault"
	"vitrine/runtime/model"
)

const (
	// MaxVersions is how many versions of a Conna, or of an advertiser's VAMs, are kept.
	MaxVersions = 10
	maxFound    = 100
)

// starter stands for the starter's version, which changes with the program.
const starter = "starter"

// rollout is the stored state of a model: its versions, and which of them have traffic.
type rollout struct {
	Versions []version `json:"versions"`       // newest first
	Live     string    `json:"live,omitzero"`  // "" if a Conna has none, and rules compose in its place
	Past     []string  `json:"past,omitempty"` // what was live before, latest last

	// Next is a Conna's canary, which has Percent of the traffic, or the incoming VAM.
	Next      string `json:"next,omitzero"`
	Percent   int    `json:"percent,omitzero"`
	Returning bool   `json:"returning,omitzero"` // Next is the latest of Past
	Round     int    `json:"round,omitzero"`     // counts the times that a VAM has become incoming

	// Found lists, by folder and latest last, the versions that have been taken from Dir.
	Found map[string][]string `json:"found,omitempty"`

	reading uint64 // orders the copies that a replica's cache has held
}

type version struct {
	Model   string    `json:"model"`
	ID      string    `json:"id"`
	Blob    string    `json:"blob"`
	AddedAt time.Time `json:"added_at"`
	notes
}

func orInitial(k key, ro *rollout) *rollout {
	switch {
	case ro != nil:
		return ro
	case k.kind == model.VAM || k.ID == StarterConna:
		return &rollout{Live: starter}
	}
	return new(rollout)
}

// find returns a stored version, or nil.
func (ro *rollout) find(id string) *version {
	if i := slices.IndexFunc(ro.Versions, func(v version) bool { return v.ID == id }); i >= 0 {
		return &ro.Versions[i]
	}
	return nil
}

func (ro *rollout) blobs() []string {
	hashes := make([]string, len(ro.Versions))
	for i, v := range ro.Versions {
		hashes[i] = v.Blob
	}
	return hashes
}

// add makes a version the newest, and drops the oldest that neither serves nor is the way back.
func (ro *rollout) add(v version) {
	ro.Versions = slices.Insert(slices.DeleteFunc(ro.Versions, func(old version) bool { return old.ID == v.ID }), 0, v)
	needed := append([]string{ro.Live, ro.Next}, last(ro.Past, 1)...)
	for i := len(ro.Versions) - 1; len(ro.Versions) > MaxVersions; i-- {
		if id := ro.Versions[i].ID; !slices.Contains(needed, id) {
			ro.Versions = slices.Delete(ro.Versions, i, i+1)
			ro.Past = slices.DeleteFunc(ro.Past, func(past string) bool { return past == id })
		}
	}
}

// promote gives a version from 1 to 100 percent of the traffic.
func (ro *rollout) promote(kind model.Kind, id string, percent int) error {
	switch {
	case percent < 100 && kind == model.VAM:
		return fault.New(fault.Invalid, "percent", "a VAM takes all of the traffic or none, because the features of two versions cannot mix")
	case percent < 100 && id == ro.Live:
		return fault.New(fault.Conflict, "percent", "this version is live already; roll back first, and then promote it to %d%%", percent)
	case id == ro.Live:
		ro.propose("", 0)
	case kind == model.Conna:
		if ro.propose(id, percent); percent == 100 {
			ro.takeOver()
		}
	case id != ro.Next:
		ro.propose(id, 0)
		ro.Round++
	}
	return nil
}

// rollBack withdraws Next, or else returns to what was live before.
func (ro *rollout) rollBack(kind model.Kind) error {
	switch {
	case ro.Returning:
	case ro.Next != "":
		ro.propose("", 0)
	case len(ro.Past) == 0:
		return fault.New(fault.Conflict, "", "there is no earlier version to go back to")
	default:
		ro.Next, ro.Returning = ro.Past[len(ro.Past)-1], true
		if kind == model.VAM {
			ro.Round++ // the images that came since have yet to be seen by it
		} else {
			ro.takeOver()
		}
	}
	return nil
}

func (ro *rollout) propose(id string, percent int) {
	ro.Next, ro.Percent, ro.Returning = id, percent, false
}

// takeOver makes Next live.
func (ro *rollout) takeOver() {
	if ro.Returning {
		ro.Past = ro.Past[:len(ro.Past)-1]
	} else {
		ro.Past = last(append(ro.Past, ro.Live), MaxVersions)
	}
	ro.Live = ro.Next
	ro.Past = slices.Compact(append(ro.Past, ro.Live)) // so that going back always changes something
	ro.Past = ro.Past[:len(ro.Past)-1]
	ro.propose("", 0)
}

// share returns a version's percentage of the traffic.
func (ro *rollout) share(id string) int {
	switch id {
	case ro.Live:
		return 100 - ro.Percent
	case ro.Next:
		return ro.Percent
	}
	return 0
}

// last returns up to n elements from the end.
func last[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
