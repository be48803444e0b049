package replay

import (
	"fmt"
	"image/color"
	"io"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Chart is a plot of regret against impressions: from one comparison, along its runs; from
// several, across them.
type Chart struct {
	Title       string
	Comparisons []Comparison // of the same policies, by rising impressions
}

// Okabe and Ito's colours, which stay distinct to the colour-blind, in the order of [Policies].
var palette = []color.Color{
	color.Gray{0x99}, color.RGBA{0xE6, 0x9F, 0x00, 0xFF}, color.RGBA{0xCC, 0x79, 0xA7, 0xFF},
	color.RGBA{0x00, 0x72, 0xB2, 0xFF}, color.RGBA{0x56, 0xB4, 0xE9, 0xFF},
	color.RGBA{0x00, 0x9E, 0x73, 0xFF}, color.RGBA{0xD5, 0x5E, 0x00, 0xFF},
}

// WriteSVG draws charts side by side, with one legend.
func WriteSVG(w io.Writer, charts ...Chart) error {
	const width, height, legendWidth = 340, 280, 110
	canvas := vgsvg.New(vg.Length(width*len(charts)+legendWidth), height)
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())

	tiles := draw.Tiles{Rows: 1, Cols: len(charts), PadX: 12, PadTop: 8, PadBottom: 6, PadLeft: 6, PadRight: legendWidth}
	var legend plot.Legend
	for i, chart := range charts {
		p, err := chart.plot()
		if err != nil {
			return err
		}
		legend, p.Legend = p.Legend, plot.NewLegend()
		p.Draw(tiles.At(page, i, 0))
	}
	legend.Top, legend.Left, legend.Padding, legend.TextStyle.Font.Size = true, true, 4, 10
	legend.Draw(draw.Crop(page, page.Max.X-legendWidth+6, 0, 0, -30))
	_, err := canvas.WriteTo(w)
	return err
}

func (c Chart) plot() (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = c.Title, "impressions", "regret, % of uniform's"
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xE4}, color.Gray{0xE4}
	p.Add(grid)
	for i, r := range c.Comparisons[0].Results {
		line, err := plotter.NewLine(c.points(i))
		if err != nil {
			return nil, err
		}
		line.Color, line.Width = palette[i%len(palette)], 1.2
		if r.Policy == HBM.Name {
			line.Width = 2.4
		}
		p.Add(line)
		p.Legend.Add(r.Policy, line)
	}
	p.Y.Min, p.Y.Max = 0, max(p.Y.Max, 105)
	p.X.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick {
		ticks := plot.DefaultTicks{}.Ticks(low, high)
		for i, t := range ticks {
			if !t.IsMinor() {
				ticks[i].Label = short(t.Value)
			}
		}
		return ticks
	})
	if len(c.Comparisons) > 1 && p.X.Min < p.X.Max {
		var ticks plot.ConstantTicks
		for _, level := range c.Comparisons {
			ticks = append(ticks, plot.Tick{Value: float64(level.Impressions), Label: short(float64(level.Impressions))})
		}
		p.X.Label.Text, p.X.Scale, p.X.Tick.Marker = "impressions a product", plot.LogScale{}, ticks
	}
	return p, nil
}

// points leaves out regrets that are undefined, as they are while no product has had a choice to make.
func (c Chart) points(policy int) (points plotter.XYs) {
	add := func(impressions, regret float64) {
		if finite(regret) {
			points = append(points, plotter.XY{X: impressions, Y: 100 * regret})
		}
	}
	if len(c.Comparisons) > 1 {
		for _, level := range c.Comparisons {
			add(float64(level.Impressions), level.Results[policy].Regret().Value)
		}
		return points
	}
	r := c.Comparisons[0].Results[policy]
	for _, point := range r.Runs[0].Curve {
		regrets := r.Each(func(run Run) float64 { return run.Curve.At(point.Impressions).Regret() })
		add(point.Impressions, stat.Mean(regrets, nil))
	}
	return points
}

// short writes 15000 as 15k.
func short(x float64) string {
	units := []string{"", "k", "M", "G", "T", "P"}
	power := min(int(math.Log10(max(x, 1))/3+1e-9), len(units)-1)
	return fmt.Sprintf("%.4g%s", x/math.Pow(1000, float64(power)), units[power])
}
