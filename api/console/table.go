package console

import (
	"context"
	"io"

	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/spreadsheet"
)

const pageRows = 25

// table is a list that can be paged through, or exported whole.
type table[Item any] struct {
	// name is that of the exported file.
	name string
	read func(context.Context, page.Request) (page.List[Item], error)
	// heading and record are a line of the export each.
	heading string
	record  func(Item) []string
}

// tablePage is a page of a table, and what is shown around it.
type tablePage[Item any] struct {
	page.List[Item]
	About any
}

func (v *visit) paging() page.Request {
	return page.Request{Cursor: v.Query("cursor"), Limit: pageRows}
}

// serve answers with the page that the cursor names, or with the export.
func (t table[Item]) serve(s *console, v *visit, template string, about any) error {
	// An export reads a page too, so that a wrong filter is refused before the file has begun.
	rows, err := t.read(v.Ctx, v.paging())
	if err != nil {
		return err
	}
	if v.Query("format") != "csv" {
		return v.show(template, tablePage[Item]{rows, about})
	}
	if err := audited(s, v, "export", t.name, nil); err != nil {
		return err
	}
	web.Download(v.Context, s.Log, web.CSV, t.name+".csv", func(ctx context.Context, out io.Writer) error {
		return spreadsheet.Write(out, t.heading, func(request page.Request) (page.List[Item], error) { return t.read(ctx, request) }, t.record)
	})
	return nil
}
