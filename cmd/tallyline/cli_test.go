package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/tallyline/tallyline/test/check"
)

// newParser sees only the given variables.
func newParser(t *testing.T, variables map[string]string) *kong.Kong {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TALLYLINE_") {
			t.Setenv(name, "") // This restores it afterwards.
			check.NoError(t, os.Unsetenv(name))
		}
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
	parser, err := kong.New(&cli{}, options()...)
	check.NoError(t, err)
	return parser
}

var requiredSettings = map[string]string{
	"TALLYLINE_DATABASE_URL": "postgres://db.example/tallyline", "TALLYLINE_ENCRYPTION_KEYS": "key", "TALLYLINE_PUBLIC_URL": "https://pay.example",
}

func TestEveryMissingSettingIsNamedWithItsVariable(t *testing.T) {
	const database, keys, publicURL = "--database-url or TALLYLINE_DATABASE_URL", "--encryption-keys or TALLYLINE_ENCRYPTION_KEYS", "--public-url or TALLYLINE_PUBLIC_URL"
	for name, c := range map[string]struct {
		command   string
		variables map[string]string
		missing   []string
	}{
		"none set":        {"serve", nil, []string{database, keys, publicURL}},
		"one variable":    {"serve", map[string]string{"TALLYLINE_ENCRYPTION_KEYS": "key"}, []string{database, publicURL}},
		"one flag":        {"serve --public-url https://pay.example", nil, []string{database, keys}},
		"empty ones":      {"serve --public-url=", map[string]string{"TALLYLINE_DATABASE_URL": "", "TALLYLINE_ENCRYPTION_KEYS": ""}, []string{database, keys, publicURL}},
		"migrate":         {"migrate", nil, []string{database}},
		"a command's own": {"statement import - --database-url postgres://db.example", nil, []string{"--institution or TALLYLINE_INSTITUTION"}},
		"all set":         {"serve", requiredSettings, nil},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newParser(t, c.variables).Parse(strings.Fields(c.command))
			check.Equal(t, fmt.Sprint("refused, with ", err), err != nil, c.missing != nil)
			check.Equal(t, "named", fmt.Sprint(regexp.MustCompile(`--\S+ or \w+`).FindAllString(fmt.Sprint(err), -1)), fmt.Sprint(c.missing))
		})
	}
}

func TestHalfATLSSetUpIsRefused(t *testing.T) {
	for flags, want := range map[string]string{
		"--tls-cert a":      "--tls-cert and --tls-key go together",
		"--tls-key a":       "--tls-cert and --tls-key go together",
		"--tls-client-ca a": "--tls-client-ca needs --tls-cert",
		"--tls-cert a --tls-key b --tls-client-paths /console": "--tls-client-paths needs --tls-client-ca",
	} {
		_, err := newParser(t, requiredSettings).Parse(strings.Fields("serve " + flags))
		check.Equal(t, fmt.Sprint(flags, " gives ", err), strings.Contains(fmt.Sprint(err), want), true)
	}
}

// An admin command often runs in the environment of a `serve`.
func TestServesRoleIsNotAnOperatorsRole(t *testing.T) {
	parser := newParser(t, requiredSettings)
	t.Setenv("TALLYLINE_ROLE", "api")
	_, err := parser.Parse([]string{"admin", "create", "merchant", "Shop"})
	check.NoError(t, err)
	check.Equal(t, "role", parser.Model.Target.Interface().(cli).Admin.Create.Role, "")
}

func TestEveryCommandIsExplainedAndItsExampleParses(t *testing.T) {
	t.Chdir(t.TempDir())
	commands := newParser(t, nil).Model.Leaves(true)
	check.Equal(t, "examples", len(examples), len(commands))
	for _, command := range commands {
		for _, value := range append(command.Values(), command.Parent.Values()...) {
			check.Equal(t, command.Path()+" explains "+value.Name, value.Help != "", true)
		}
		_, example, found := strings.Cut(command.Detail, "Example:\n\n  tallyline ")
		check.Equal(t, command.Path()+" has an example", found, true)
		words := csv.NewReader(strings.NewReader(example))
		words.Comma = ' '
		args, err := words.Read()
		check.NoError(t, err)
		for _, arg := range args {
			if filepath.Ext(arg) == ".xml" {
				check.NoError(t, os.WriteFile(arg, nil, 0o600))
			}
		}
		parsed, err := newParser(t, requiredSettings).Parse(args)
		check.NoError(t, err)
		check.Equal(t, "the example's command", parsed.Selected().Path(), command.Path())
	}
}

func TestTheManualHasEverySettingWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	check.NoError(t, err)
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `--([a-z-]+)` \\|([^|]*)\\|").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = strings.Trim(row[2], " `")
	}
	existing := map[string]bool{}
	for _, command := range newParser(t, nil).Model.Children {
		if !slices.Contains([]string{"serve", "migrate"}, command.Name) {
			continue
		}
		for _, flag := range command.Flags {
			existing[flag.Name] = true
			want := flag.Default
			if flag.Required {
				want = "required"
			}
			stated, found := documented[flag.Name]
			check.Equal(t, "docs/configuration.md has a row for --"+flag.Name, found, true)
			check.Equal(t, "default of --"+flag.Name, stated, want)
			check.Equal(t, "variable", strings.Join(flag.Envs, " "), "TALLYLINE_"+strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")))
		}
	}
	for name := range documented {
		check.Equal(t, "--"+name+" exists", existing[name], true)
	}
}
