package server

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"vitrine/server/decide"
)

// appendDecision encodes by hand the one reply that is sent hundreds of thousands of times a
// second. Most of its bytes are the id and the URLs, which never need escaping: they are base64
// after a host that net/http has checked, or after a public URL that has been escaped.
func appendDecision(b []byte, ad *decide.Ad) []byte {
	b = append(append(b, `{"decision_id":"`...), ad.DecisionID...)
	b, _ = jsontext.AppendQuote(append(b, `","product_id":`...), ad.Product) // stored ids are UTF-8
	b, _ = jsontext.AppendQuote(append(b, `,"creative_id":`...), ad.Creative)
	b = strconv.AppendFloat(append(b, `,"propensity":`...), ad.Propensity, 'g', -1, 64)
	b = strconv.AppendBool(append(b, `,"holdout":`...), ad.Holdout)
	if ad.Image != "" {
		b = append(ad.URLs.AppendImage(append(b, `,"image_url":"`...), ad.Image), '"')
	}
	b = ad.URLs.AppendImpression(append(b, `,"impression_url":"`...), ad.DecisionID)
	b = ad.URLs.AppendClick(append(b, `","click_url":"`...), ad.DecisionID, 0, ad.Link)
	return append(b, `"}`...)
}
