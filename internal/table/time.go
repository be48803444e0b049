package table

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	errNotDate = errors.New("is not a date; write it as 2026-03-14 or 2026-03-14T09:30:00Z")

	// clock matches the time of day and the offset from UTC at the end of a date in upper case.
	clock   = regexp.MustCompile(`(?:T|,?\s+(?:AT )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?[\s\x{202f}]*([AP]M)?\s*(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?(?: UTC)?$`)
	weekday = regexp.MustCompile(`^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,?\s+`)
)

// ParseTime reads a time as Row.Time does, with no column to settle a doubt.
func ParseTime(text string) (time.Time, error) {
	t, _, err := parseTime(strings.TrimSpace(text), 0)
	return t, err
}

func parseTime(cell string, known habit) (time.Time, habit, error) {
	layout := time.RFC3339
	if len(cell) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	if t, err := time.Parse(layout, cell); err == nil {
		return t, 0, nil
	}
	if t, ok := numericTime(cell); ok {
		return t, 0, nil
	}
	date, sinceMidnight, zone, ok := cutClock(strings.ToUpper(cell))
	if !ok {
		return time.Time{}, 0, errNotDate
	}
	day, proved, err := parseDate(weekday.ReplaceAllString(date, ""), zone, known)
	return day.Add(sinceMidnight), proved, err
}

// numericTime reads a time written as one number. The units cannot be confused, since each puts
// the dates of this century in a range of its own.
func numericTime(cell string) (time.Time, bool) {
	whole, fraction, _ := strings.Cut(strings.Replace(cell, ",", ".", 1), ".")
	if !isDigits(whole + fraction) {
		return time.Time{}, false
	}
	n, part := int64(atoi(whole)), nanoseconds(fraction)
	switch len(whole) {
	case 5: // a spreadsheet's days since 30 December 1899
		day := time.Date(1899, 12, 30+int(n), 0, 0, 0, 0, time.UTC)
		return day.Add((part * 24 * 60 * 60).Round(time.Second)), day.Year() >= 2000 && day.Year() < 2100
	case 8:
		t, err := time.Parse("20060102", cell)
		return t, err == nil
	case 9, 10:
		return time.Unix(n, int64(part)).UTC(), true
	case 13:
		return time.UnixMilli(n).UTC(), true
	case 16:
		return time.UnixMicro(n).UTC(), true
	}
	return time.Time{}, false
}

func cutClock(text string) (date string, sinceMidnight time.Duration, zone *time.Location, ok bool) {
	m := clock.FindStringSubmatch(text)
	if m == nil {
		return text, 0, time.UTC, true
	}
	hour, minute, second, half := atoi(m[1]), atoi(m[2]), atoi(m[3]), m[5]
	ok = hour < 24 && minute < 60 && second < 60 && (half == "" || hour <= 12) && atoi(m[7]) < 24 && atoi(m[8]) < 60
	switch half {
	case "AM":
		hour %= 12
	case "PM":
		hour = hour%12 + 12
	}
	zone = time.UTC
	if offset := atoi(m[6]+m[7])*3600 + atoi(m[6]+m[8])*60; offset != 0 {
		zone = time.FixedZone("", offset)
	}
	sinceMidnight = time.Duration(hour*3600+minute*60+second)*time.Second + nanoseconds(m[4])
	return strings.TrimSuffix(text, m[0]), sinceMidnight, zone, ok
}

func parseDate(text string, zone *time.Location, known habit) (date time.Time, proved habit, err error) {
	parts := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("-/.,", r) })
	if len(parts) != 3 {
		return date, 0, errNotDate
	}
	day, month, year := parts[0], parts[1], parts[2]
	switch known &= dayFirst | monthFirst; {
	case len(day) == 4 && isDigits(day):
		year, day = day, year
	case monthNamed(day) != 0:
		day, month = month, day
	case !isDigits(month) || day == month || strings.Contains(text, "."): // dots put the day first
	case atoi(day) > 12:
		proved = dayFirst
	case atoi(month) > 12:
		day, month, proved = month, day, monthFirst
	case known == monthFirst:
		day, month = month, day
	case known != dayFirst && atoi(day) != atoi(month):
		return date, 0, ambiguity("may have the day or the month first; write dates as 2026-03-14")
	}
	if len(year) == 2 {
		year = "20" + year
	}
	for _, ordinal := range []string{"ST", "ND", "RD", "TH"} {
		day = strings.TrimSuffix(day, ordinal)
	}
	m := max(time.Month(atoi(month)), monthNamed(month))
	date = time.Date(atoi(year), m, atoi(day), 0, 0, 0, 0, zone)
	if len(year) != 4 || !isDigits(year) || date.Month() != m || date.Day() != atoi(day) {
		return time.Time{}, 0, errNotDate
	}
	return date, proved, nil
}

var months = strings.Fields("JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")

// monthNamed returns the month whose name starts with three or more given letters, or 0.
func monthNamed(letters string) time.Month {
	return time.Month(1 + slices.IndexFunc(months, func(name string) bool {
		return len(letters) >= 3 && strings.HasPrefix(name, letters)
	}))
}

// nanoseconds reads the digits after a decimal mark as a part of a second.
func nanoseconds(fraction string) time.Duration {
	return time.Duration(atoi((fraction + "000000000")[:9]))
}

// atoi is 0 for anything but an integer.
func atoi(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return 0
	}
	return n
}
