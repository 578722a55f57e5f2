package console

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/tallyline/tallyline/api/gateway"
	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/xmltext"
)

func (s *console) showMessage(v *visit) error {
	viewer, messageID := v.viewer(""), id.Message(v.Param("id"))
	if v.Query("format") == "xml" {
		m, file, err := s.Interbank.Original(v.Ctx, viewer, messageID)
		if err == nil {
			s.download(v, string(m.ID), file)
		}
		return err
	}
	m, err := s.Interbank.Message(v.Ctx, viewer, messageID)
	if err != nil {
		return err
	}
	start, size, err := s.Interbank.Excerpt(v.Ctx, m, maxShownXML)
	if err != nil {
		return err
	}
	brought, err := s.Interbank.Brought(v.Ctx, m, v.paging())
	if err != nil {
		return err
	}
	if err := s.readDirectory(v); err != nil {
		return err
	}
	return v.show("message", tablePage[interbank.InterbankTransaction]{brought, struct {
		interbank.Message
		XML string
		Cut bool
	}{m, readable(start), size > len(start)}})
}

// readable decodes what it can: a message is kept whatever its bytes were.
func readable(file []byte) string {
	if decoded, err := xmltext.UTF8(bytes.NewReader(file)); err == nil {
		file, _ = io.ReadAll(decoded) // A cut in the middle of a character loses only that.
	}
	return strings.ToValidUTF8(string(file), "\uFFFD")
}

func (s *console) download(v *visit, name string, file []byte) {
	web.Download(v.Context, s.Log, "application/xml", name+".xml", func(_ context.Context, out io.Writer) error {
		_, err := out.Write(file)
		return err
	})
}

func (s *console) downloadStatement(v *visit) error {
	statement, err := s.Interbank.Statement(v.Ctx, string(v.viewer(v.Query("participant"))), calendar.Day(v.Query("day")))
	if err == nil {
		web.Download(v.Context, s.Log, gateway.ContentType, "camt.053-"+string(statement.Day)+".xml", statement.Write)
	}
	return err
}
