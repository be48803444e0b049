package table

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// maxCount is the largest count that a float64, and so JSON, holds exactly.
const maxCount = 1<<53 - 1

var errNotNumber = errors.New("is not a number")

// groupMarks are the separators that can only stand between thousands.
var groupMarks = strings.NewReplacer(" ", "'", "\u00a0", "'", "\u202f", "'", "\u2009", "'", "’", "'")

func parseDecimal(cell string, known habit) (float64, habit, error) {
	return parseScaled(cell, 0, known)
}

// parseScaled returns a number times 10^shift, rounded once.
func parseScaled(cell string, shift int, known habit) (float64, habit, error) {
	digits, negative := strings.CutPrefix(strings.Replace(cell, "−", "-", 1), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if e := strings.IndexAny(digits, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(digits[e+1:], 10, 16)
		if err != nil {
			return 0, 0, errNotNumber
		}
		digits, shift = digits[:e], shift+int(exponent)
		known = markHabit(digits) // nobody groups the digits of a mantissa
	}
	plain, proved, err := plainDigits(groupMarks.Replace(digits), known)
	if err != nil {
		return 0, 0, err
	}
	if shift != 0 {
		plain += "e" + strconv.Itoa(shift)
	}
	value, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return 0, 0, errors.New("is too large")
	}
	if negative {
		value = -value
	}
	return value, proved, nil
}

// plainDigits rewrites digits with a decimal point and no separators.
func plainDigits(digits string, known habit) (plain string, proved habit, err error) {
	withPoint, pointFits := ungroup(digits, ".", ",")
	withComma, commaFits := ungroup(digits, ",", ".")
	switch known &= decimalPoint | decimalComma; {
	case !pointFits && !commaFits:
		return "", 0, errNotNumber
	case !commaFits:
		return withPoint, decimalPoint, nil
	case !pointFits:
		return withComma, decimalComma, nil
	case withPoint == withComma, known == decimalPoint:
		return withPoint, 0, nil
	case known == decimalComma:
		return withComma, 0, nil
	}
	whole, fraction := digits[:len(digits)-4], digits[len(digits)-3:]
	return "", 0, ambiguity(fmt.Sprintf("may be thousands or decimals; write %s%s or %[1]s.%[2]s0", whole, fraction))
}

// ungroup reads digits as having the given decimal mark, with the other mark or an apostrophe
// between thousands (or, as in India, between hundreds of thousands).
func ungroup(digits, decimal, other string) (plain string, ok bool) {
	whole, fraction, _ := strings.Cut(digits, decimal)
	if strings.Contains(whole, "'") {
		other = "'"
	}
	if first, rest, grouped := strings.Cut(whole, other); grouped {
		if first == "" || len(first) > 3 || first[0] == '0' || len(rest)-strings.LastIndex(rest, other) != 4 {
			return "", false
		}
		for group := range strings.SplitSeq(rest, other) {
			if len(group) != 3 && (len(group) != 2 || other != ",") {
				return "", false
			}
		}
		whole = strings.ReplaceAll(whole, other, "")
	}
	if fraction == "" {
		return whole, isDigits(whole)
	}
	return whole + "." + fraction, (whole == "" || isDigits(whole)) && isDigits(fraction)
}

// markHabit is the habit under which the one mark in digits is the decimal mark.
func markHabit(digits string) habit {
	if strings.Contains(digits, ",") {
		return decimalComma
	}
	return decimalPoint
}

// thousandsHabit is the habit under which the one mark in digits stands between thousands.
func thousandsHabit(digits string) habit {
	return markHabit(digits) ^ (decimalPoint | decimalComma)
}

func parseCount(cell string, known habit) (int64, habit, error) {
	if n, err := strconv.ParseUint(cell, 10, 53); err == nil {
		return int64(n), wholeNumbers, nil
	}
	value, proved, err := parseDecimal(cell, known)
	if _, inDoubt := errors.AsType[ambiguity](err); inDoubt {
		// 1.234 is whole only as thousands. 1.000 is whole either way, but a program that writes
		// counts with three decimals writes every one so.
		if !strings.HasSuffix(cell, ".000") {
			proved = wholeNumbers
		}
		if known&wholeNumbers != 0 {
			value, _, err = parseDecimal(cell, thousandsHabit(cell))
		}
	}
	switch {
	case err != nil:
	case value < 0:
		err = errors.New("is negative")
	case value != math.Trunc(value):
		err = errors.New("is not a whole number")
	case value > maxCount:
		err = errors.New("is too large")
	}
	return int64(value), proved, err
}

func parseRate(cell string, _ habit) (float64, habit, error) {
	digits, percent := strings.CutSuffix(cell, "%")
	shift := 0
	if percent {
		digits, shift = strings.TrimSpace(digits), -2
	}
	// A rate has no thousands, so its one mark is the decimal mark.
	value, _, err := parseScaled(digits, shift, markHabit(digits))
	if err == nil && (value < 0 || value > 1) {
		err = errors.New("is not a rate from 0 to 1; write a percentage with its % sign")
	}
	return value, 0, err
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}
