package checker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const examplesShown = 5

// String is the table of faults, outcomes and rules.
func (v Verdict) String() string {
	var out strings.Builder
	row := func(name, count any) { fmt.Fprintf(&out, "%-64v %10v\n", name, count) }
	row("FAULT", "FIRED")
	for _, f := range v.Faults {
		row(f.Name, f.Fired)
	}
	out.WriteString("\n")
	row("OUTCOME", "MOVEMENTS")
	for _, outcome := range slices.Sorted(maps.Keys(v.Outcomes)) {
		row(outcome, v.Outcomes[outcome])
	}
	out.WriteString("\n")
	row("RULE", "VIOLATIONS")
	for _, rule := range Rules {
		found := v.Violations[rule]
		row(rule, len(found))
		for _, example := range found[:min(len(found), examplesShown)] {
			fmt.Fprintf(&out, "    %.600s\n", example)
		}
	}
	fmt.Fprintf(&out, "\nChecked %d movements, %d lines of the banks' books, %d postings and %d events.\n", v.Movements, v.BankLines, v.Postings, v.Events)
	return out.String()
}
