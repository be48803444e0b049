package render

import (
	"math"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Price writes an amount as an English advertisement does: "$19.99", "€1,200", "CHF 45". The
// code is from ISO 4217, or empty.
func Price(amount float64, code string) string {
	english := message.NewPrinter(language.English)
	symbol, decimals := code, 2
	if unit, err := currency.ParseISO(code); err == nil {
		symbol = english.Sprint(currency.Symbol(unit))
		decimals, _ = currency.Standard.Rounding(unit)
	}
	if last, _ := utf8.DecodeLastRuneInString(symbol); unicode.IsLetter(last) {
		symbol += "\u00a0"
	}
	if amount == math.Trunc(amount) {
		decimals = 0
	}
	return symbol + english.Sprintf("%.*f", decimals, amount)
}
