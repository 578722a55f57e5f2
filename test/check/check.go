// Package check has the few assertions that the tests share.
package check

import (
	"flag"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// T is a test, or one case of a property test.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// NoError stops the test if err is not nil.
func NoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// Equal stops the test unless got is want.
func Equal[V comparable](t T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Eventually polls until the condition holds, and stops the test if that takes longer than limit.
func Eventually(t T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", limit, what)
		}
	}
}

// Property runs a property test with a fixed seed, unless -rapid.seed and -rapid.checks ask for others.
func Property(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]int{"rapid.seed": 20022, "rapid.checks": cases} {
		if !given[name] {
			NoError(t, flag.Lookup(name).Value.Set(strconv.Itoa(value)))
		}
	}
	rapid.Check(t, property)
}
