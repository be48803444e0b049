package demo

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"

	"vitrine/api"
)

func TestShoppersOutlastErrorsAndStopWithTheirContext(t *testing.T) {
	var log bytes.Buffer
	ctx, cancel := context.WithCancel(zerolog.New(&log).WithContext(t.Context()))
	defer cancel()
	var calls atomic.Int32
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 5 {
			cancel()
		}
		http.Error(w, `{"code": "unavailable", "detail": "the store is down"}`, http.StatusServiceUnavailable)
	}))
	defer down.Close()

	Shop(ctx, down.URL, "key", 100)
	assert.EqualValues(t, 5, calls.Load())
	assert.Equal(t, 1, strings.Count(log.String(), "\n"), "one line for the whole spell")
	assert.Contains(t, log.String(), "the store is down")
}

func TestShoppersOverlookProductsThatAUserAdded(t *testing.T) {
	s := NewShoppers("", "", 1)
	mine, known := api.BundleItem{ProductID: "mine"}, api.BundleItem{ProductID: s.shop.Products[0].ID, CreativeID: "my-photo"}
	clicks := map[int]int{}
	for _, shopper := range s.crowd {
		for _, items := range [][]api.BundleItem{{mine}, {mine, known}} {
			if slot, clicked := s.react(shopper, api.Bundle{Items: items, Slogans: []string{"mine"}}); clicked {
				clicks[slot]++
			}
		}
	}
	assert.Zero(t, clicks[0])
	assert.Positive(t, clicks[1])
}
