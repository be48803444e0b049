package table

import (
	"cmp"
	"errors"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
)

// Money is an amount in a currency.
type Money struct {
	Amount   float64
	Currency string // ISO 4217, or empty
}

var (
	symbols = map[string]string{
		"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₴": "UAH", "₪": "ILS", "₫": "VND", "฿": "THB",
		"zł": "PLN", "Kč": "CZK", "Ft": "HUF", "lei": "RON", "Rp": "IDR", "円": "JPY", "元": "CNY",
		"US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD", "HK$": "HKD", "R$": "BRL", "MX$": "MXN",
	}
	// sharedSymbols stand for these currencies unless the table names another.
	sharedSymbols = map[string]string{"": "", "$": "USD", "¥": "JPY", "￥": "JPY", "kr": "", "kr.": ""}

	errNotMoney = errors.New("is not a price; write it as 19.99 or 19.99 USD")
)

func parseMoney(cell, usual string, known habit) (Money, habit, error) {
	start, end := strings.IndexAny(cell, "0123456789"), strings.LastIndexAny(cell, "0123456789")+1
	if start < 0 {
		return Money{}, 0, errNotMoney
	}
	if start > 0 && cell[start-1] == '.' && !strings.HasSuffix(cell[:start], "kr.") {
		start-- // $.99
	}
	before, digits := strings.TrimSpace(cell[:start]), cell[start:end]
	after := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(cell[end:], ",-"), ".-")) // 199,- is a round sum

	code, ok := currencyOf(before, usual)
	if after != "" {
		_, vague := sharedSymbols[before]
		second, okAfter := currencyOf(after, usual)
		code, ok = second, ok && okAfter && (vague || code == second) // $5 CAD
	}
	if !ok {
		return Money{}, 0, errNotMoney
	}
	amount, proved, err := parseDecimal(digits, known)
	if _, inDoubt := errors.AsType[ambiguity](err); inDoubt {
		amount, proved, err = parseDecimal(digits, currencyHabit(code, digits))
	}
	if errors.Is(err, errNotNumber) {
		err = errNotMoney
	}
	return Money{amount, code}, proved, err
}

func currencyOf(unit, usual string) (code string, ok bool) {
	if code, ok := sharedSymbols[unit]; ok {
		return cmp.Or(usual, code), true
	}
	if code, ok := symbols[unit]; ok {
		return code, true
	}
	notLetter := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) }
	return strings.Clone(strings.ToUpper(unit)), len(unit) == 3 && !strings.ContainsFunc(unit, notLetter)
}

// currencyHabit is what a currency says of digits such as 1,299 and 1.299, if anything.
func currencyHabit(code, digits string) habit {
	unit, err := currency.ParseISO(code)
	if err != nil {
		return 0
	}
	decimals, _ := currency.Standard.Rounding(unit)
	switch point := markHabit(digits) == decimalPoint; {
	case decimals == 0, !point && (unit == currency.USD || unit == currency.GBP || unit == currency.INR):
		return thousandsHabit(digits)
	case decimals == 3 && point:
		return decimalPoint
	}
	return 0
}
