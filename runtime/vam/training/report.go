package training

import (
	"fmt"
	"strings"
)

// Report says how well a model's scores foretell a log's click rates. A figure is nil where there
// are too few products to give it.
type Report struct {
	Version   string  `json:"version"`
	Products  int     `json:"products"`
	Creatives int     `json:"creatives"`
	Compared  int     `json:"compared"` // products with more than one creative
	Skipped   Skipped `json:"skipped,omitzero"`
	// Correlation is Spearman's over all creatives, and WithinProducts its mean within each product.
	Correlation    *Estimate `json:"correlation,omitzero"`
	WithinProducts *Estimate `json:"within_products,omitzero"`
	// TopLift is how much higher, as a share, the CTR of each product's best-scored creative is
	// than that of one picked at random, which is the rule to beat.
	TopLift     *Estimate `json:"top1_lift,omitzero"`
	Calibration []Bin     `json:"calibration"` // from the lowest scores to the highest
	// Better says that TopLift is above zero by more than its margin; or that Correlation is,
	// where products have one creative each.
	Better bool `json:"better"`
}

// Estimate is a value with the half-width of its 95% interval.
type Estimate struct {
	Value  float64 `json:"value"`
	Margin float64 `json:"margin"`
}

func (e *Estimate) positive() bool { return e.Value > e.Margin }

// Bin sets the predicted CTR of some creatives beside the observed one.
type Bin struct {
	Impressions int64   `json:"impressions"`
	Predicted   float64 `json:"predicted"`
	Observed    float64 `json:"observed"`
}

// String lays the report out for a terminal.
func (r *Report) String() string {
	var text strings.Builder
	if r.Skipped.Images > 0 {
		fmt.Fprintf(&text, "Images left out: %d\n  %s\n", r.Skipped.Images, strings.Join(r.Skipped.Causes, "\n  "))
	}
	if r.Correlation == nil {
		fmt.Fprintf(&text, "VAM %s was not measured: there are too few products to test it on.\n", r.Version)
		return text.String()
	}
	fmt.Fprintf(&text, "VAM %s, on %d creatives of %d products (95%% intervals)\n", r.Version, r.Creatives, r.Products)
	fmt.Fprintf(&text, "rank correlation  %+.3f ± %.3f\n", r.Correlation.Value, r.Correlation.Margin)
	if r.TopLift != nil {
		fmt.Fprintf(&text, "within a product  %+.3f ± %.3f\n", r.WithinProducts.Value, r.WithinProducts.Margin)
		fmt.Fprintf(&text, "top-1 lift        %+.1f%% ± %.1f%%\n", 100*r.TopLift.Value, 100*r.TopLift.Margin)
	}
	predicted, observed := "predicted CTR   ", "observed CTR    "
	for _, bin := range r.Calibration {
		predicted += fmt.Sprintf(" %6.2f%%", 100*bin.Predicted)
		observed += fmt.Sprintf(" %6.2f%%", 100*bin.Observed)
	}
	verdict := "As far as these products can tell, the model is no better than picking a creative at random."
	if r.Better {
		verdict = "The model beats picking a creative at random."
	}
	fmt.Fprintf(&text, "%s\n%s\n%s\n", predicted, observed, verdict)
	return text.String()
}
