package server

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/api"
)

// appendDecision encodes by hand the one reply that is sent hundreds of thousands of times a
// second. Most of its bytes are the id and the URLs, which never need escaping: they are base64
// after a host that net/http has checked, or after a public URL that has been escaped.
func appendDecision(b []byte, d *api.Decision) []byte {
	b = append(append(b, `{"decision_id":"`...), d.DecisionID...)
	b, _ = jsontext.AppendQuote(append(b, `","product_id":`...), d.ProductID) // stored ids are UTF-8
	b, _ = jsontext.AppendQuote(append(b, `,"creative_id":`...), d.CreativeID)
	b = strconv.AppendFloat(append(b, `,"propensity":`...), d.Propensity, 'g', -1, 64)
	b = strconv.AppendBool(append(b, `,"holdout":`...), d.Holdout)
	if d.ImageURL != "" {
		b = append(append(append(b, `,"image_url":"`...), d.ImageURL...), '"')
	}
	b = append(append(b, `,"impression_url":"`...), d.ImpressionURL...)
	b = append(append(b, `","click_url":"`...), d.ClickURL...)
	return append(b, `"}`...)
}
