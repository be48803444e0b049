package replay

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/bandit"
	"vitrine/internal/fault"
)

const creativeRanking = "17\ta.png\t1\t100\t3\n17\tb.png\t1\t120\t6\n17\ta.png\t2\t100\t1\n18\ta.png\t14\t9\t0\n"

func TestReadsACreativeRankingList(t *testing.T) {
	log := read(t, strings.NewReader(creativeRanking))
	assert.Equal(t, [][]string{{"a.png", "b.png"}, {"a.png"}}, log.CreativeIDs)
	assert.Equal(t, []float64{0.02, 0.05}, log.Products[0].CTRs)
	assert.Equal(t, bandit.Counts{Impressions: 329, Clicks: 10}, log.Total)
	assert.InDelta(t, 14, log.entries[3].day, 0)
}

func TestReadsALogInTimeOrder(t *testing.T) {
	log := read(t, strings.NewReader("Date;Ad ID;Clicked;Prior CTR\n1970-01-03 12:00;a;yes;2%\n1970-01-02 06:00;b;no;\n"))
	assert.Equal(t, []float64{1.25, 2.5}, []float64{log.entries[0].day, log.entries[1].day})
	assert.InDelta(t, 0.02, log.Products[0].Creatives[0].PriorCTR, 1e-12)
}

func TestBadTablesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "empty",
		"creative,clicks\n":                    "no impressions",
		"creative,impressions\na,1\n":          "clicks",
		"creative,impressions,clicks\na,1,2\n": "line 2",
		"creative,impressions,clicks\na,,0\n":  "impressions",
		"creative,clicks\na,7\n":               "clicks",
		"creative,click,propensity\na,1,0\n":   "above 0",
		"creative,click,day\na,1,soon\n":       "not a date",
	} {
		_, err := NewLog(t.Context(), ReadTable(strings.NewReader(text)))
		assert.Equal(t, fault.Invalid, fault.CodeOf(err), text)
		assert.ErrorContains(t, err, want, text)
	}
}

// Whatever can be read can be replayed, tabulated and drawn.
func FuzzLog(f *testing.F) {
	f.Add(creativeRanking)
	f.Add("creative,click\na,0\n")
	f.Add("creative,impressions,clicks\na,5,5\nb,5,5\n")
	f.Add("time,creative,click,propensity,user\n1,a,1,0.5,u\n1,b,0,1e-9,u\n")
	f.Fuzz(func(t *testing.T, text string) {
		log, err := NewLog(t.Context(), ReadTable(strings.NewReader(text)))
		if err != nil {
			return
		}
		compare := func(e Experiment, impressions int64) Comparison {
			results, err := Compare(t.Context(), func(uint64) Experiment { return e }, Policies, Seeds(2), func(float64) {})
			require.NoError(t, err)
			return Comparison{impressions, results}
		}
		for _, c := range [][]Comparison{
			{compare(log, log.Total.Impressions)},
			{compare(log.Simulate(1, 0), 1), compare(log.Simulate(50, 0), 50)},
		} {
			var out strings.Builder
			require.NoError(t, WriteText(&out, c))
			require.NoError(t, WriteCSV(&out, c))
			require.NotContains(t, out.String(), "NaN")
			require.NoError(t, WriteSVG(io.Discard, Chart{"<log>", c}))
		}
	})
}
