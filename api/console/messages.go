package console

import (
	"bytes"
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
	m, err := s.Interbank.Message(v.Ctx, v.viewer(""), id.Message(v.Param("id")))
	if err != nil {
		return err
	}
	if v.Query("format") == "xml" {
		web.Download(v.Context, s.Log, "application/xml", string(m.ID)+".xml", s.Interbank.Original(m))
		return nil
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

func (s *console) downloadStatement(v *visit) error {
	statement, err := s.Interbank.Statement(v.Ctx, string(v.viewer(v.Query("participant"))), calendar.Day(v.Query("day")))
	if err == nil {
		web.Download(v.Context, s.Log, gateway.ContentType, "camt.053-"+string(statement.Day)+".xml", statement.Write)
	}
	return err
}
