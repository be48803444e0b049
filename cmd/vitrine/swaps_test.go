package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vitrine/api"
	"vitrine/models"
	"vitrine/server/registry"
	"vitrine/server/registry/registrytest"
)

const swaps = 200

// swapUnderLoad replaces a model again and again, while clients ask what it serves: they must get a
// model's answer every time. After each swap it calls swapped. It returns how many answers they got.
func swapUnderLoad(t testing.TB, c caller, starter fs.FS, name, route, body string, swapped func()) (answers int) {
	// There are more of them than are kept, so each is new to the gateway when its turn comes again.
	versions, archives := make([]string, registry.MaxVersions+2), make([][]byte, registry.MaxVersions+2)
	for i := range versions {
		v := registrytest.Variant(t, starter, i)
		versions[i], archives[i] = v.ID, v.Zip(t)
	}
	ask := func() (version string, err error) {
		request, _ := http.NewRequest(http.MethodPost, c.base+route, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+c.key)
		response, err := httpClient.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		var reply api.BundleReply // a score names its version alike
		if json.Unmarshal(text, &reply) != nil || reply.ModelVersion == "" {
			return "", fmt.Errorf("%s: %s", response.Status, text)
		}
		return reply.ModelVersion, nil
	}
	swap := func(n int) {
		c.put("/v1/models/"+name, archives[n%len(archives)]).ok()
		eventually(t, "the new version serves", func() bool {
			version, err := ask()
			require.NoError(t, err)
			return version == versions[n%len(versions)]
		})
	}
	swap(0)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var clients errgroup.Group
	counts := make([]int, 4)
	for i := range counts {
		clients.Go(func() error {
			for ; ctx.Err() == nil; counts[i]++ {
				if _, err := ask(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for n := range swaps {
		swap(n + 1)
		swapped()
	}
	stop()
	require.NoError(t, clients.Wait())
	for _, n := range counts {
		answers += n
	}
	return answers
}

const bundleRequest = `{"campaign_id": "shop", "user_id": "u"}`

func TestSwapsUnderLoadFailNoRequest(t *testing.T) {
	r := start(t)
	r.openShop(registry.StarterConna)
	require.Greater(t, swapUnderLoad(t, r.caller, models.Conna(), registry.StarterConna, "/v1/bundles", bundleRequest, func() {}), swaps)
}

// BenchmarkSwaps reports a gateway's median resident memory in each quarter of the swaps.
func BenchmarkSwaps(b *testing.B) {
	resident := regexp.MustCompile(`(?m)^process_resident_memory_bytes (\S+)`)
	measure := func(starter fs.FS, name, route, body string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				p := spawn(b)
				p.openShop(registry.StarterConna)
				var mib []float64
				answers := swapUnderLoad(b, p.caller, starter, name, route, body, func() {
					bytes, err := strconv.ParseFloat(string(resident.FindSubmatch(p.get("/metrics").ok().body)[1]), 64)
					require.NoError(b, err)
					mib = append(mib, bytes/(1<<20))
				})
				for i, quarter := range slices.Collect(slices.Chunk(mib, swaps/4)) {
					slices.Sort(quarter)
					b.ReportMetric(quarter[len(quarter)/2], fmt.Sprintf("MiB-q%d", i+1))
				}
				b.ReportMetric(float64(answers), "answers")
			}
		}
	}
	b.Run("conna", measure(models.Conna(), registry.StarterConna, "/v1/bundles", bundleRequest))
	b.Run("vam", measure(models.VAM(), registry.StarterVAM, "/v1/images/score", string(drawing(1))))
}
