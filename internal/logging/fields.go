package logging

import (
	"log/slog"
	"slices"
	"strings"
	"unicode"

	"github.com/tallyline/tallyline/internal/id"
)

const (
	movementField = "movement_id"
	workflowField = "workflow_id"
)

// synonyms are the keys, ours and Temporal's, that are written under another name.
var synonyms = map[string]string{
	"error": "error.message", "panic_error": "error.message",
	"stack_trace": "error.stack_trace", "panic_stack": "error.stack_trace",
	"movement": workflowField, "link": "link_id", "queue": "task_queue", "local_activity_type": "activity_type",
}

// fields are those of one line. Each name is there once, with its latest value: Elasticsearch refuses a repeated key.
type fields []slog.Attr

func (f *fields) add(prefix string, attr slog.Attr) {
	name, value := snakeCase(prefix+attr.Key), attr.Value.Resolve()
	switch value.Kind() {
	case slog.KindGroup:
		for _, member := range value.Group() {
			f.add(strings.TrimPrefix(name+"_", "_"), member)
		}
		return
	case slog.KindAny:
		if value.Any() == nil {
			return
		}
		// As text, so that no value brings fields of its own into the index.
		value = slog.StringValue(value.String())
	}
	if synonym, ok := synonyms[name]; ok {
		name = synonym
	}
	// A movement's workflow has the movement's id.
	if name == workflowField && id.IsMovement(value.String()) {
		name = movementField
	}
	*f = append(slices.DeleteFunc(*f, func(earlier slog.Attr) bool { return earlier.Key == name }), slog.Attr{Key: name, Value: value})
}

// snakeCase turns Temporal's "WorkflowID" into "workflow_id".
func snakeCase(key string) string {
	if !strings.ContainsFunc(key, unicode.IsUpper) {
		return key
	}
	var name strings.Builder
	var previous rune
	for _, letter := range key {
		if unicode.IsUpper(letter) && unicode.IsLower(previous) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToLower(letter))
		previous = letter
	}
	return name.String()
}
