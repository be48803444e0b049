package table_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/table"
	"vitrine/internal/testkit"
)

// firstCell reads the first of a column's cells.
func firstCell[T any](t require.TestingT, heading string, cells []string, get func(*table.Row, string) T) (value T, err error) {
	var file bytes.Buffer
	w := table.NewWriter(&file, heading)
	for _, cell := range cells {
		w.Write(cell)
	}
	require.NoError(t, w.Flush())
	reader, err := table.Open(&file, table.Column{Name: "x"})
	require.NoError(t, err)
	for row, err := range reader.Rows() {
		require.NoError(t, err)
		return get(row, "x"), row.Err()
	}
	panic("the table has no rows")
}

// checkCells takes cases of a column's cells, separated by " & ", and either the first one's value
// or, after a "!", a part of its error.
func checkCells[T any](t *testing.T, get func(*table.Row, string) T, cases map[string]string) {
	t.Helper()
	for cells, want := range cases {
		value, err := firstCell(t, "x", strings.Split(cells, " & "), get)
		if cause, fails := strings.CutPrefix(want, "!"); fails {
			require.ErrorContains(t, err, cause, cells)
		} else {
			require.NoError(t, err, cells)
			require.Equal(t, want, fmt.Sprint(value), cells)
		}
	}
}

func TestCount(t *testing.T) {
	checkCells(t, (*table.Row).Count, map[string]string{
		"0": "0", "007": "7", "1,234": "1234", "1.234": "1234", "1,000": "1000", "1 234": "1234", "1\u202f234": "1234", "1'234": "1234",
		"12,34,567": "1234567", "1.234.567": "1234567", "12.0": "12", "1.234,00": "1234", "1e+05": "100000", "1.5E3": "1500", "NULL": "0",
		"1.000 & 12": "1000", "1.000 & 2.345": "1000", "1.000 & 0.000": "1", "1.000": "!write 1000 or 1.0000",
		"2.500 & 2.5": "!not a whole number", "1,5": "!not a whole number", "-3": "!negative", "1e30": "!too large",
		"9007199254740993": "!too large", "12,34,5": "!not a number", "0x10": "!not a number", "1_000": "!not a number",
	})
}

func TestDecimal(t *testing.T) {
	checkCells(t, (*table.Row).Decimal, map[string]string{
		"1.5": "1.5", "1,5": "1.5", "−1,5": "-1.5", "+.5": "0.5", "0,123": "0.123", "1234.567": "1234.567", "1,234.5": "1234.5",
		"1.234,5": "1234.5", "1 234,567": "1234.567", "1,234E-2": "0.01234",
		"1,234 & 2,5": "1.234", "1,234 & 2.5": "1234", "1.234 & 7 & 2,5": "1234",
		"1,234": "!write 1234 or 1.2340", "1.234 & 2,5 & 2.5": "!thousands or decimals",
		"Inf": "!not a number", "1e999": "!too large", "1.2.3": "!not a number", ".": "!not a number",
	})
}

func TestRate(t *testing.T) {
	checkCells(t, (*table.Row).Rate, map[string]string{
		"0.035": "0.035", "0,035": "0.035", "3.5%": "0.035", "3,5\u00a0%": "0.035", "1.000": "1", "1,234%": "0.01234", "3e-4": "0.0003",
		"3.5": "!with its % sign", "-0.1": "!from 0 to 1",
	})
	for _, cell := range []string{"0.5", "0,5 %"} {
		rate, err := firstCell(t, "X (%)", []string{cell}, (*table.Row).Rate)
		require.NoError(t, err)
		require.Equal(t, 0.005, rate)
	}
}

func TestBool(t *testing.T) {
	checkCells(t, (*table.Row).Bool, map[string]string{"TRUE": "true", "Yes": "true", "1": "true", "n": "false", "0.0": "false", "2": "!neither"})
}

func TestMoney(t *testing.T) {
	checkCells(t, func(r *table.Row, column string) table.Money { return r.Money(column, "") }, map[string]string{
		"19.99": "{19.99 }", "19.99 USD": "{19.99 USD}", "eur 1.234,50": "{1234.5 EUR}", "19,99\u00a0€": "{19.99 EUR}", "£5": "{5 GBP}",
		"$.99": "{0.99 USD}", "$5 CAD": "{5 CAD}", "R$ 9,90": "{9.9 BRL}", "kr.199,-": "{199 }", "1,299 USD": "{1299 USD}", "$1,299": "{1299 USD}",
		"¥1,980": "{1980 JPY}", "19.990 CLP": "{19990 CLP}", "1.250 KWD": "{1.25 KWD}", "1.299 € & 9,99 €": "{1299 EUR}",
		"1.299 EUR": "!thousands or decimals", "free": "!not a price", "-5 USD": "!not a price", "10-20 USD": "!not a price",
		"€5 USD": "!not a price", "from 5": "!not a price",
	})
	checkCells(t, func(r *table.Row, column string) table.Money { return r.Money(column, "CAD") }, map[string]string{
		"5": "{5 CAD}", "$5": "{5 CAD}", "5 USD": "{5 USD}", "€5": "{5 EUR}",
	})
}

func TestTime(t *testing.T) {
	const day, morning = "2026-03-04T00:00:00Z", "2026-03-04T09:30:00Z"
	checkCells(t, func(r *table.Row, column string) string { return r.Time(column).Format(time.RFC3339Nano) }, map[string]string{
		"2026-03-04": day, "2026/3/4": day, "20260304": day, "04.03.2026": day, "4 Mar 2026": day, "04-MAR-26": day, "46085": day,
		"Wednesday, March 4th, 2026": day, "3/4/26 & 3/13/26": day, "04/03/2026 & 13/03/2026": day, "3/4/2026 12:00 AM & 3/13/2026": day,
		"2026-03-04 09:30": morning, "2026-03-04T09:30:00": morning, "2026-03-04 09:30:00 UTC": morning, "1772616600": morning,
		"1772616600000": morning, "Wed, 04 Mar 2026 09:30:00 GMT": morning, "Mar 4, 2026, 9:30 am": morning, "46085.395833": morning,
		"2026-03-04T13:00-0800": "2026-03-04T13:00:00-08:00", "2026-03-04 09:30:00.25-03:30": "2026-03-04T09:30:00.25-03:30",
		"3/3/2026 12:15 PM": "2026-03-03T12:15:00Z",
		"03/04/2026":        "!day or the month first", "03/04/2026 & 13/04/2026 & 04/13/2026": "!day or the month first",
		"2026-02-30": "!not a date", "2026-03-04 25:00": "!not a date", "2026-03-04 09:30 CST": "!not a date", "7": "!not a date",
	})
}

func TestNumbersAsProgramsWriteThemAreNeverMisread(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		text := strconv.FormatFloat(rapid.Float64Range(-1e7, 1e7).Draw(t, "x"), rapid.SampledFrom([]byte("feg")).Draw(t, "format"), rapid.IntRange(-1, 5).Draw(t, "digits"), 64)
		want, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		mark := rapid.SampledFrom([]string{".", ","}).Draw(t, "mark")
		got, err := firstCell(t, "x", []string{strings.Replace(text, ".", mark, 1), "0" + mark + "5"}, (*table.Row).Decimal)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
