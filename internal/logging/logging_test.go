package logging_test

import (
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/logging"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/test/check"
)

var start = regexp.MustCompile(`^\{"@timestamp":"[0-9T:.-]+Z","log.level":"warn","message":"m","ecs.version":"[0-9.]+","service.name":"tallyline","center":"DC1"`)

// fieldsOf returns what a line has beyond the fields that every line has.
func fieldsOf(t *testing.T, write func(*slog.Logger)) string {
	t.Helper()
	var line strings.Builder
	write(logging.New(&line, slog.LevelInfo, "DC1"))
	check.Equal(t, "the start of "+line.String(), start.MatchString(line.String()), true)
	return strings.TrimSuffix(start.ReplaceAllString(line.String(), ""), "}\n")
}

func TestEveryWayToNameAMovementGivesOneField(t *testing.T) {
	for _, movementID := range []id.Movement{id.NewPayment(), id.NewRefund(), id.NewTransfer(), id.NewPayout(), id.NewRepayment(), id.NewInterbank()} {
		ctx := logging.About(t.Context(), movementID)
		for way, write := range map[string]func(*slog.Logger){
			"ours":       func(log *slog.Logger) { log.Warn("m", "movement", movementID) },
			"Temporal's": func(log *slog.Logger) { log.With("WorkflowID", string(movementID)).Warn("m") },
			"a context":  func(log *slog.Logger) { log.WarnContext(ctx, "m") },
			"all": func(log *slog.Logger) {
				log.With("WorkflowID", movementID).WarnContext(ctx, "m", "movement_id", movementID)
			},
		} {
			check.Equal(t, way, fieldsOf(t, write), `,"movement_id":"`+string(movementID)+`"`)
		}
	}
}

func TestFieldsAreFlatAndKeepSecrets(t *testing.T) {
	for want, args := range map[string][]any{
		`,"workflow_id":"rec_aspen_2027-01-02"`:         {"movement", "rec_aspen_2027-01-02"},
		`,"activity_type":"SendOnce","attempt":2`:       {"ActivityType", "SendOnce", "Attempt", 2, "Error", nil},
		`,"error.message":"a\n\"b\""`:                   {"Error", "first", "error", errors.New("a\n\"b\"")},
		`,"error.message":"p","error.stack_trace":"s"`:  {"PanicError", "p", "PanicStack", "s"},
		`,"bank_id":"aspen"`:                            {slog.Group("bank", "id", "aspen")},
		`,"token":"[redacted]","access":"{[redacted]}"`: {"token", secret.Text("t"), "access", struct{ Token secret.Text }{"t"}},
	} {
		check.Equal(t, "fields", fieldsOf(t, func(log *slog.Logger) { log.Warn("m", args...) }), want)
	}
	check.Equal(t, "groups", fieldsOf(t, func(log *slog.Logger) { log.With("a", 1).WithGroup("g").With("b", 2).Warn("m", "c", 3) }), `,"a":1,"g_b":2,"g_c":3`)
}

func TestDerivedLoggersShareNoFields(t *testing.T) {
	check.Equal(t, "fields", fieldsOf(t, func(log *slog.Logger) {
		parent := log.With("a", 1).With("b", 2).With("c", 3)
		first, second := parent.With("first", true), parent.With("second", true)
		second.Debug("below the level")
		first.Warn("m")
	}), `,"a":1,"b":2,"c":3,"first":true`)
}
