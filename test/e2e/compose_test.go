package e2e

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

type composeService struct {
	Image       string
	Build       struct{ Target string }
	Command     []string
	Environment map[string]string
	Ports       []string
}

func readProjectFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(harness.Root(), name))
	check.NoError(t, err)
	return string(content)
}

func composeServices(t *testing.T) map[string]composeService {
	t.Helper()
	var file struct{ Services map[string]composeService }
	check.NoError(t, yaml.Unmarshal([]byte(readProjectFile(t, "docker-compose.yml")), &file))
	return file.Services
}

// interpolate fills in ${NAME:-default} and ${NAME:?complaint} as Compose does.
func interpolate(t *testing.T, text string, dotEnv map[string]string) string {
	t.Helper()
	return os.Expand(text, func(reference string) string {
		name, otherwise, _ := strings.Cut(reference, ":")
		if value, set := dotEnv[name]; set {
			return value
		}
		fallback, optional := strings.CutPrefix(otherwise, "-")
		check.Equal(t, "the .env file may leave out "+name, optional, true)
		return fallback
	})
}

func TestComposeKeepsToLoopbackAndHasNoSecrets(t *testing.T) {
	t.Parallel()
	services, secretName := composeServices(t), regexp.MustCompile(`PASSWORD|PWD|SECRET|KEY`)
	for name, service := range services {
		for _, port := range service.Ports {
			check.Equal(t, name+" publishes "+port+" on loopback", strings.HasPrefix(port, "127.0.0.1:"), true)
		}
		for variable, value := range service.Environment {
			if secretName.MatchString(variable) {
				check.Equal(t, name+" wants its "+variable+" from the user", regexp.MustCompile(`^\$\{\w+:\?[^}]*\}$`).MatchString(value), true)
			}
		}
	}
	// The images are of the versions that the sandbox, and so every test, runs.
	for service, module := range map[string]string{
		"temporal": "go.temporal.io/server", "temporal-schema": "go.temporal.io/server", "temporal-ui": "github.com/temporalio/ui-server/v2",
	} {
		_, tag, _ := strings.Cut(services[service].Image, ":")
		check.Equal(t, "go.mod has "+module+" v"+tag, strings.Contains(readProjectFile(t, "go.mod"), "\t"+module+" v"+tag+"\n"), true)
	}
}

// TestComposeServicesAsPlainProcesses runs our three services with the file's commands and settings, and the
// Dockerfile's entry points. Only hosts, ports, the database's name and the volume's path are replaced.
func TestComposeServicesAsPlainProcesses(t *testing.T) {
	t.Parallel()
	own, services := newInstallation(t), composeServices(t)
	database, err := url.Parse(box.DatabaseURL)
	check.NoError(t, err)
	password, _ := database.User.Password()
	dotEnv := map[string]string{
		"POSTGRES_PASSWORD": password, "TALLYLINE_ENCRYPTION_KEYS": own.env["TALLYLINE_ENCRYPTION_KEYS"],
		"TALLYLINE_TEMPORAL_NAMESPACE": own.name, "TALLYLINE_LINK_REDIRECT_URIS": client.AppRedirect,
	}
	relocate := strings.NewReplacer(
		"@postgres:5432/tallyline", "@"+database.Host+"/"+own.name, "temporal:7233", box.TemporalAddress,
		"0.0.0.0", "127.0.0.1", "8400", strconv.Itoa(own.port), "/var/lib/banks", t.TempDir(),
	)
	container := func(name string) (inside installation, program string, args []string) {
		service, inside := services[name], own
		inside.env = maps.Clone(dotEnv)
		for variable, value := range service.Environment {
			if inside.env[variable] = interpolate(t, value, dotEnv); !strings.Contains(value, ":?") {
				inside.env[variable] = relocate.Replace(inside.env[variable])
			}
		}
		for _, arg := range service.Command {
			args = append(args, relocate.Replace(arg))
		}
		entry := regexp.MustCompile(`(?s) AS ` + service.Build.Target + `\n.*?ENTRYPOINT \["(.*?)"\]`).FindStringSubmatch(readProjectFile(t, "Dockerfile"))
		check.Equal(t, "the Dockerfile has an entry point for "+name, entry != nil, true)
		return inside, entry[1], args
	}
	up := func(name, readyText string) (stop func()) {
		inside, program, args := container(name)
		return inside.start(t, readyText, program, args...)
	}

	migrate, program, args := container("migrate")
	check.Equal(t, "migrate's program", program, "tallyline")
	expectText(t, migrate.succeeds(t, args...), "has its search attributes")
	up("tallyline", serveStarted)
	stopBanks := up("banks", banksStarted)
	inside, _, _ := container("tallyline")
	paid := inside.expectAPayment(t)

	// A second `docker compose up` keeps everything.
	stopBanks()
	expectText(t, migrate.succeeds(t, args...), "(0 migrations applied)")
	up("banks", banksStarted)
	inside.expectDebit(t, paid)

	output, _ := inside.command(t.Context(), "tallyline-sandbox", "banks", "--public-url", "https://pay.example",
		"--data", t.TempDir(), "--port", strconv.Itoa(own.port)).CombinedOutput()
	expectText(t, string(output), "join only a Tallyline whose public URL is on a loopback address")
}

// The sandbox has run the script already, as a Compose file that was up before has.
func TestComposeThinsTemporalsIndexesOnceAndSearchesStillUseThem(t *testing.T) {
	t.Parallel()
	address := strings.Replace(box.DatabaseURL, "/tallyline?", "/temporal_visibility?", 1)
	visibility := connect(t, address)
	var indexes string
	const allIndexes = `(SELECT string_agg(indexrelid::oid::text, ' ' ORDER BY indexrelid) FROM pg_index WHERE indrelid = 'executions_visibility'::regclass)`
	check.NoError(t, visibility.QueryRow(t.Context(), allIndexes).Scan(&indexes))

	command := composeServices(t)["temporal-indexes"].Command
	visibility.do(t, readProjectFile(t, "deploy/temporal"+command[len(command)-1]))
	check.Equal(t, "no index was built again", visibility.holds(t, allIndexes+` = $1`, indexes), true)
	check.Equal(t, "an unused attribute's index leaves every workflow out",
		visibility.holds(t, `pg_get_indexdef('by_double_03'::regclass) LIKE '% WHERE (double03 IS NOT NULL)'`), true)

	var plan string
	visibility.do(t, `SET enable_seqscan = off`)
	check.NoError(t, visibility.QueryRow(t.Context(),
		`EXPLAIN (FORMAT YAML) SELECT FROM executions_visibility WHERE namespace_id = (SELECT 'any'::char(64)) AND Keyword07 = 'order-1'`).Scan(&plan))
	expectText(t, plan, "by_keyword_07")
}
