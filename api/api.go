// Package api is the HTTP contract: openapi.yaml, and the Go types of its schemas. Most are
// generated; those that the generator cannot express are written here.
package api

import (
	_ "embed" // for Contract
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml openapi.yaml

// Contract is the OpenAPI document.
//
//go:embed openapi.yaml
var Contract []byte

// DefaultAdvertiser owns everything that the operator's key makes, so that a single shop never has
// to think of advertisers.
const DefaultAdvertiser = "default"

// ProductRow is a product with its id, as a batch or a feed gives it.
type ProductRow struct {
	ID ID `json:"id"`
	ProductInput
}

// CreativeInput is a creative with its id.
type CreativeInput struct {
	ID ID `json:"id"`
	CreativeFields
}

// ID is a name that a user chose. In JSON it is a string, or an integer of any size.
type ID string

// MaxID is the length of the longest ID, in bytes.
const MaxID = 200

// UnmarshalJSONFrom takes an integer's digits as they stand, so that none is lost to rounding.
func (id *ID) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	text := token.String()
	if token.Kind() != '"' && (token.Kind() != '0' || strings.ContainsAny(text, ".eE")) {
		return errors.New("must be a string or an integer")
	}
	if len(text) > MaxID {
		return fmt.Errorf("has %d bytes; an id may have %d", len(text), MaxID)
	}
	*id = ID(text)
	return nil
}

// Image is the content of an image file. In JSON it is base64, which may be a data URL.
type Image []byte

// UnmarshalJSONFrom decodes the base64.
func (img *Image) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var text string
	if err := json.UnmarshalDecode(dec, &text); err != nil || text == "" {
		return err
	}
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ",")
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return fmt.Errorf("is not base64 (%w)", err)
	}
	*img = data
	return nil
}

// Price is an amount of money. In JSON it is a number, or with a currency a string: "19.99 USD".
type Price struct {
	Amount   float64
	Currency string // ISO 4217, or empty
}

// String returns the price as a Google Merchant feed writes it.
func (p Price) String() string {
	return strings.TrimSpace(strconv.FormatFloat(p.Amount, 'f', -1, 64) + " " + p.Currency)
}

// MarshalJSON writes a number unless there is a currency.
func (p Price) MarshalJSON() ([]byte, error) {
	if p.Currency == "" {
		return json.Marshal(p.Amount)
	}
	return json.Marshal(p.String())
}

var priceText = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)(?: ([A-Z]{3}))?$`)

// UnmarshalJSONFrom reads either form.
func (p *Price) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	amount, currency := token.String(), ""
	if token.Kind() != '0' {
		amount = ""
		if parts := priceText.FindStringSubmatch(token.String()); parts != nil {
			amount, currency = parts[1], parts[2]
		}
	}
	value, err := strconv.ParseFloat(amount, 64)
	if err != nil || value < 0 {
		return errors.New(`must be an amount such as 19.99 or "19.99 USD"`)
	}
	*p = Price{Amount: value, Currency: currency}
	return nil
}
