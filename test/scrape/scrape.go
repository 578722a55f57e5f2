// Package scrape reads Prometheus's text format, for tests.
package scrape

import (
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/test/check"
)

// Page is one scrape.
type Page struct {
	Text string
	// Values has each series, as it is written.
	Values map[string]float64
}

// Get scrapes a URL.
func Get(t testing.TB, url string) Page {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	check.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check.NoError(t, err)
	check.Equal(t, "status of a scrape", response.StatusCode, http.StatusOK)
	page := Page{string(text), map[string]float64{}}
	for line := range strings.Lines(page.Text) {
		if gap := strings.LastIndexByte(line, ' '); !strings.HasPrefix(line, "#") {
			page.Values[line[:gap]], err = strconv.ParseFloat(strings.TrimSpace(line[gap:]), 64)
			check.NoError(t, err)
		}
	}
	return page
}

// Sum adds up the series of tallyline_<name> that have all the labels, each written as `key="value"`.
// It is NaN if there is none, so that a missing series equals nothing.
func (p Page) Sum(name string, labels ...string) float64 {
	sum, found := 0.0, false
	for series, value := range p.Values {
		family, has, _ := strings.Cut(series, "{")
		if family == "tallyline_"+name && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(has, label) }) {
			sum, found = sum+value, true
		}
	}
	if !found {
		return math.NaN()
	}
	return sum
}

// Expect stops the test unless Sum is want.
func (p Page) Expect(t testing.TB, want float64, name string, labels ...string) {
	t.Helper()
	check.Equal(t, name+" "+strings.Join(labels, ","), p.Sum(name, labels...), want)
}
