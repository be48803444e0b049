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
	return string(u.AppendImage(nil, reference))
}

// Impression returns the URL of a decision's pixel.
func (u URLs) Impression(decision string) string { return string(u.AppendImpression(nil, decision)) }

// Click returns the URL that counts a click on a slot, or on the whole if that is negative. It
// holds a reference to the link, so that it leads somewhere even when the store is down.
func (u URLs) Click(decision string, slot int, link string) string {
	return string(u.AppendClick(nil, decision, slot, link))
}

// AppendImage appends Image's URL, for a reference that is not empty.
func (u URLs) AppendImage(b []byte, reference string) []byte {
	return u.append(b, "/t/image/", reference)
}

// AppendImpression appends Impression's URL.
func (u URLs) AppendImpression(b []byte, decision string) []byte {
	return u.append(b, "/t/impression/", decision)
}

// AppendClick appends Click's URL.
func (u URLs) AppendClick(b []byte, decision string, slot int, link string) []byte {
	if b = append(u.append(b, "/t/click/", decision), '.'); slot >= 0 {
		b = strconv.AppendInt(b, int64(slot), 10)
	}
	return append(append(b, '.'), link...)
}

func (u URLs) append(b []byte, path, id string) []byte {
	return append(append(append(b, u...), path...), id...)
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
