package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
	"github.com/tallyline/tallyline/test/scrape"
)

const monitoringDir = "deploy/monitoring/"

// findAll returns the first group of each match, and requires one at least.
func findAll(t *testing.T, text, pattern string) []string {
	t.Helper()
	found := matchesOf(text, pattern)
	check.Equal(t, "something matches "+pattern, len(found) > 0, true)
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	program := harness.Program("promtool") // Where `make test` puts it, unless it is on the PATH.
	if _, err := os.Stat(program); err != nil {
		program = "promtool"
	}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stdin = filepath.Join(harness.Root(), monitoringDir), strings.NewReader(input)
	output, err := command.CombinedOutput()
	check.Equal(t, fmt.Sprint("promtool ", args, "\n", string(output)), err, nil)
}

func TestEachAlertFiresAndStaysQuiet(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "config", "prometheus.yml")
	promtool(t, "", "test", "rules", "alerts_test.yml")
	cases, manual := readProjectFile(t, monitoringDir+"alerts_test.yml"), readProjectFile(t, "docs/monitoring.md")
	for _, alert := range findAll(t, readProjectFile(t, monitoringDir+"alerts.yml"), `alert: (\w+)`) {
		check.Equal(t, alert+" fires in a test", strings.Contains(cases, `alertname="`+alert+`"`), true)
		check.Equal(t, alert+" is in the manual", strings.Contains(manual, "`"+alert+"`"), true)
	}
}

// expectRulesAndDashboardToFit plays a real scrape to Prometheus's engine, as if each series had grown from zero.
// Each selector of the rules must find a series, and each query of the dashboard must draw one.
func expectRulesAndDashboardToFit(t *testing.T, page scrape.Page) {
	promtool(t, page.Text, "check", "metrics")
	manual := readProjectFile(t, "docs/monitoring.md")
	for _, name := range findAll(t, page.Text, `# TYPE tallyline_(\w+)`) {
		check.Equal(t, name+" is in the manual", strings.Contains(manual, "`"+name+"`"), true)
	}

	var input, queries []object
	for series, value := range page.Values {
		name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
		input = append(input, object{"series": name + `{job="tallyline",instance="sandbox",` + labels + "}", "values": fmt.Sprintf("0 %f", value)})
	}
	for _, query := range slices.Concat(ruleSelectors(t), dashboardQueries(t)) {
		queries = append(queries, object{"expr": "count(" + query + ") > bool 0", "eval_time": "1m", "exp_samples": []object{{"labels": "{}", "value": 1}}})
	}
	suite, err := json.Marshal(object{
		"rule_files": []string{filepath.Join(harness.Root(), monitoringDir, "alerts.yml")},
		"tests":      []object{{"interval": "1m", "input_series": input, "promql_expr_test": queries}},
	})
	path := filepath.Join(t.TempDir(), "suite.yml")
	check.NoError(t, err)
	check.NoError(t, os.WriteFile(path, suite, 0o600))
	promtool(t, "", "test", "rules", path)
}

// ruleSelectors also has the series that the rules' tests make up, so that those have the labels of real ones.
func ruleSelectors(t *testing.T) []string {
	const selector = `(tallyline_\w+(?:\{[^}]*\})?)`
	madeUp := regexp.MustCompile(`="[^"]*"`).ReplaceAllString(readProjectFile(t, monitoringDir+"alerts_test.yml"), `!=""`)
	return slices.Concat(findAll(t, readProjectFile(t, monitoringDir+"alerts.yml"), selector), findAll(t, madeUp, selector))
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	text := readProjectFile(t, monitoringDir+"dashboard.json")
	check.NoError(t, json.Unmarshal([]byte(text), &dashboard))
	variables := strings.NewReplacer("$__rate_interval", "5m", "$institution", ".*")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := variables.Replace(target.Expr)
			for _, label := range matchesOf(target.LegendFormat, `\{\{(\w+)\}\}`) {
				if label != "center" { // The sandbox is in none.
					query = fmt.Sprintf("(%s) unless on (%s) vector(1)", query, label)
				}
			}
			queries = append(queries, query)
		}
	}
	check.Equal(t, "queries read", len(queries), strings.Count(text, `"expr"`))
	return append(queries, findAll(t, text, `label_values\((\w+)`)...)
}
