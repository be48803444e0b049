package decide

import (
	"context"
	"strconv"
	"strings"
	"time"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/state"
	"vitrine/server/token"
)

// URLs makes the public URLs of a gateway, from its address without a slash at the end. None has
// a query, so that ad servers can append their own.
type URLs string

// Image returns the URL for a reference to an image, and "" for none.
func (u URLs) Image(reference string) string {
	if reference == "" {
		return ""
	}
	return string(u) + "/t/image/" + reference
}

// Impression returns the URL of a decision's pixel.
func (u URLs) Impression(decision string) string { return string(u) + "/t/impression/" + decision }

// Click returns the URL that counts a click on a slot, or on the whole if that is negative. It
// holds a reference to the link, so that it leads somewhere even when the store is down.
func (u URLs) Click(decision string, slot int, link string) string {
	number := ""
	if slot >= 0 {
		number = strconv.Itoa(slot)
	}
	return string(u) + "/t/click/" + decision + "." + number + "." + link
}

// Banner returns the URL of a bundle rendered as png, jpg or html.
func (u URLs) Banner(decision, extension string) string {
	return string(u) + "/t/banner/" + decision + "/banner." + extension
}

// ParseClick reads the last part of a click URL. A bare decision id will do.
func ParseClick(reference string) (click api.Event, link string, err error) {
	decision, rest, _ := strings.Cut(reference, ".")
	number, link, _ := strings.Cut(rest, ".")
	click = api.Event{Type: api.Click, DecisionID: decision}
	if number != "" {
		slot, err := strconv.Atoi(number)
		if err != nil {
			return click, "", fault.New(fault.Invalid, "slot", "must be a number")
		}
		click.Slot = &slot
	}
	return click, link, nil
}

// Destination returns where a click leads: to the product's link as it is now or, failing that, as
// it was at the decision. It is "" if there is neither.
func (d *Decider) Destination(ctx context.Context, decision *token.Decision, slot *int, link string) string {
	name := state.Name{Advertiser: decision.Advertiser, ID: decision.Slots[0].Product}
	if slot != nil {
		name.ID = decision.Slots[*slot].Product
	}
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	if snap, err := d.Snapshots.Get(ctx, name, d.Now()); err == nil && snap.Product.Link != "" {
		return snap.Product.Link
	}
	return d.Keyring.Link(link, name.Advertiser, name.ID)
}
