// Package logging writes one flat JSON object a line, with one name for each thing whoever logs it.
// Where the Elastic Common Schema has a name it is used: Elasticsearch's templates map "service" and
// "error" as objects, and refuse a line in which they are text.
package logging

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/id"
)

// New returns the product's logger. The centre may be empty.
func New(to io.Writer, level slog.Level, center string) *slog.Logger {
	always := []slog.Attr{slog.String("ecs.version", "8.11.0"), slog.String("service.name", "tallyline")}
	if center != "" {
		always = append(always, slog.String("center", center))
	}
	return slog.New(handler{json: slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level, ReplaceAttr: renameBuiltIn}).WithAttrs(always)})
}

func renameBuiltIn(_ []string, attr slog.Attr) slog.Attr {
	switch attr.Key {
	case slog.TimeKey:
		if attr.Value.Kind() == slog.KindTime {
			return slog.Time("@timestamp", attr.Value.Time().UTC())
		}
	case slog.LevelKey:
		if level, ok := attr.Value.Any().(slog.Level); ok {
			return slog.String("log.level", strings.ToLower(level.String()))
		}
	case slog.MessageKey:
		attr.Key = "message"
	}
	return attr
}

type movementKey struct{}

// About returns a context whose log lines name a movement.
func About(ctx context.Context, movementID id.Movement) context.Context {
	return context.WithValue(ctx, movementKey{}, movementID)
}

// handler keeps attributes as they are until a line is written. Temporal's SDK derives a logger for every
// workflow and activity, and almost none of them is used.
type handler struct {
	json  slog.Handler
	attrs []slog.Attr
	// prefix has the open groups' names.
	prefix string
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.json.Enabled(ctx, level)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	for i := len(h.attrs) - len(attrs); i < len(h.attrs); i++ {
		h.attrs[i].Key = h.prefix + h.attrs[i].Key
	}
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.prefix += name + "_"
	return h
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	var line fields
	if movementID, ok := ctx.Value(movementKey{}).(id.Movement); ok {
		line.add("", slog.String(movementField, string(movementID)))
	}
	for _, attr := range h.attrs {
		line.add("", attr)
	}
	for attr := range record.Attrs {
		line.add(h.prefix, attr)
	}
	flat := slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
	flat.AddAttrs(line...)
	return h.json.Handle(ctx, flat)
}
