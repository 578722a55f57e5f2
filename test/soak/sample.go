package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/harness"
)

// allowedGrowth is from the second quarter of the run to the last.
const allowedGrowth = 1.10

// sample is the state of `tallyline serve` at one moment.
type sample struct {
	pid                              int
	goroutines, heapMiB, residentMiB float64
}

func takeSample(ctx context.Context, sandbox *harness.Sandbox, profilerURL string) (s sample, err error) {
	if s.pid, err = sandbox.PID("serve"); err != nil {
		return s, err
	}
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	if err != nil {
		return s, err
	}
	// The heap is read just after a collection, so it is what is live.
	for _, profile := range []string{"goroutine?debug=1", "heap?debug=1&gc=1"} {
		response, err := client.Client{BaseURL: profilerURL}.Do(ctx, client.Request{Path: "/debug/pprof/" + profile})
		if err != nil {
			return s, err
		}
		text = append(text, response.Body...)
	}
	after := func(label string) (number float64) {
		if found := regexp.MustCompile(label + `\s*(\d+)`).FindSubmatch(text); found != nil {
			number, _ = strconv.ParseFloat(string(found[1]), 64) // It is all digits.
		} else {
			err = fmt.Errorf("the process does not report %q", label)
		}
		return number
	}
	s.goroutines, s.heapMiB, s.residentMiB = after("goroutine profile: total"), after("# HeapAlloc =")/(1<<20), after("VmRSS:")/(1<<10)
	return s, err
}

// judge compares medians, because a sample may fall into a bank's outage.
func judge(taken []sample) (err error) {
	quarter := len(taken) / 4
	fmt.Printf("\n%-14s %15s %13s\n", "median of", "second quarter", "last quarter")
	for _, gauge := range []struct {
		name string
		of   func(sample) float64
	}{
		{"goroutines", func(s sample) float64 { return s.goroutines }},
		{"live heap MiB", func(s sample) float64 { return s.heapMiB }},
		{"resident MiB", func(s sample) float64 { return s.residentMiB }},
	} {
		early, late := median(taken[quarter:2*quarter], gauge.of), median(taken[3*quarter:], gauge.of)
		fmt.Printf("%-14s %15.1f %13.1f\n", gauge.name, early, late)
		if late > early*allowedGrowth {
			err = errors.Join(err, fmt.Errorf("%s grew from %.1f to %.1f", gauge.name, early, late))
		}
	}
	return err
}

func median(taken []sample, of func(sample) float64) float64 {
	var values []float64
	for _, s := range taken {
		values = append(values, of(s))
	}
	slices.Sort(values)
	return values[len(values)/2]
}
