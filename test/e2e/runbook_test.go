package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

func expectSection(t *testing.T, link string) {
	t.Helper()
	path, anchor, _ := strings.Cut(link, "#")
	headings := findAll(t, readProjectFile(t, path), `(?m)^#+ (.*)$`)
	check.Equal(t, link+" exists", anchor == "" || slices.ContainsFunc(headings, func(heading string) bool {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
	}), true)
}

func TestEachAlertHasItsSectionOfTheRunbook(t *testing.T) {
	t.Parallel()
	runbook := readProjectFile(t, "docs/runbook.md")
	for _, rule := range strings.Split(readProjectFile(t, monitoringDir+"alerts.yml"), "- alert: ")[1:] {
		alert, _, _ := strings.Cut(rule, "\n")
		expectSection(t, findAll(t, rule, `runbook: (\S+)`)[0])
		check.Equal(t, alert+" is in the runbook", strings.Contains(runbook, "`"+alert+"`"), true)
	}
}

// In the runbook, bold is for the console's own words.
func TestRunbookNamesOnlyWhatExists(t *testing.T) {
	t.Parallel()
	runbook := readProjectFile(t, "docs/runbook.md")
	for _, link := range findAll(t, runbook, `\]\(([^)]+)\)`) {
		if strings.HasPrefix(link, "#") {
			link = "runbook.md" + link
		}
		expectSection(t, "docs/"+link)
	}

	routes := get[struct{ Paths map[string]object }](t, shop, "/openapi.json").Paths
	for _, route := range findAll(t, runbook, "`((?:GET|POST) /[^`?]*)") {
		method, path, _ := strings.Cut(route, " ")
		check.Equal(t, route+" exists", routes[path][strings.ToLower(method)] != nil, true)
	}

	console := readProjectFile(t, "api/console/navigation.go")
	templates, err := filepath.Glob(filepath.Join(harness.Root(), "api/console/templates/*.html"))
	check.NoError(t, err)
	for _, template := range templates {
		console += readProjectFile(t, "api/console/templates/"+filepath.Base(template))
	}
	for _, label := range findAll(t, runbook, `\*\*([^*]+)\*\*`) {
		check.Equal(t, "the console says "+label, regexp.MustCompile(`[>"]`+regexp.QuoteMeta(label)+` ?[<"]`).MatchString(console), true)
	}

	var help strings.Builder
	for _, command := range append(findAll(t, runbook, "`tallyline ([a-z][a-z -]*[a-z])`"), "serve") {
		text, err := box.Tallyline(t.Context(), append(strings.Fields(command), "--help")...).Output()
		check.NoError(t, err)
		check.Equal(t, command+" is a command", strings.Contains(string(text), "Usage: tallyline "+command), true)
		help.Write(text)
	}
	for _, flag := range findAll(t, runbook, "`(--[a-z-]+)") {
		check.Equal(t, flag+" is a flag", regexp.MustCompile(flag+`[= \n]`).MatchString(help.String()), true)
	}
}
