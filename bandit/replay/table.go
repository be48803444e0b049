package replay

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"vitrine/internal/table"
)

// Comparison is the results of several policies on one experiment.
type Comparison struct {
	Impressions int64 // for each product in a simulation, and in all in a log
	Results     []Result
}

// Percent formats an estimate with some decimals, as in "3.25% ± 0.04".
func (e Estimate) Percent(decimals int) string {
	switch {
	case !finite(e.Value):
		return "-"
	case !finite(e.Margin):
		return fmt.Sprintf("%.*f%%", decimals, 100*e.Value)
	}
	return fmt.Sprintf("%.*f%% ± %.*f", decimals, 100*e.Value, decimals, 100*e.Margin)
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// WriteText writes a table for people to read.
func WriteText(w io.Writer, comparisons []Comparison) error {
	t := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	header := "impressions\tpolicy\tregret\tsCTR"
	if comparisons[0].Results[0].OffPolicy() != nil {
		header += "\tIPS\tSNIPS\teffective impressions"
	}
	fmt.Fprintln(t, header)
	for _, c := range comparisons {
		for _, r := range c.Results {
			cells := []string{strconv.FormatInt(c.Impressions, 10), r.Policy, r.Regret().Percent(1), r.SCTR().Percent(3)}
			if o := r.OffPolicy(); o != nil {
				cells = append(cells, o.IPS.Percent(3), o.SNIPS.Percent(3), fmt.Sprintf("%.0f", o.Effective))
			}
			fmt.Fprintln(t, strings.Join(cells, "\t"))
		}
	}
	return t.Flush()
}

// WriteCSV writes the same figures in full, as fractions. A cell that has no value is empty.
func WriteCSV(w io.Writer, comparisons []Comparison) error {
	header := []string{"impressions", "policy"}
	for _, name := range []string{"regret", "sctr", "ips", "snips"} {
		header = append(header, name, name+"_low", name+"_high")
	}
	t := table.NewWriter(w, append(header, "effective_impressions")...)
	for _, c := range comparisons {
		for _, r := range c.Results {
			o := r.OffPolicy()
			if o == nil {
				none := Estimate{math.NaN(), math.NaN()}
				o = &OffPolicy{none, none, math.NaN()}
			}
			cells := []string{strconv.FormatInt(c.Impressions, 10), r.Policy}
			for _, e := range []Estimate{r.Regret(), r.SCTR(), o.IPS, o.SNIPS} {
				cells = append(cells, cell(e.Value), cell(max(e.Value-e.Margin, 0)), cell(e.Value+e.Margin))
			}
			t.Write(append(cells, cell(o.Effective))...)
		}
	}
	return t.Flush()
}

func cell(x float64) string {
	if !finite(x) {
		return ""
	}
	return strconv.FormatFloat(x, 'g', 10, 64)
}
