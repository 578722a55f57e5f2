package web

import (
	"bytes"
	"context"
	"errors"
	"html/template"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/refusal"
)

// uploadInMemory is how much of an uploaded file is kept in memory. The rest goes to a temporary file.
const uploadInMemory = 1 << 20

var crossOrigin = http.NewCrossOriginProtection()

// Visit is one request for a page.
type Visit struct {
	*gin.Context
	// Ctx bounds the request's work.
	Ctx   context.Context
	Actor audit.Actor
}

// Field returns a value of the form that was posted.
func (v *Visit) Field(name string) string {
	return v.Request.PostFormValue(name)
}

// SeeOther sends the browser on to another page.
func (v *Visit) SeeOther(target string) error {
	v.Redirect(http.StatusSeeOther, target)
	return nil
}

// Show renders into a buffer first, so that a template that fails sends no half page.
func (v *Visit) Show(templates *template.Template, status int, name string, data any) error {
	var page bytes.Buffer
	err := templates.ExecuteTemplate(&page, name, data)
	if err == nil {
		v.Data(status, "text/html; charset=utf-8", page.Bytes())
	}
	return err
}

// Screen reads the form. It refuses one that another site sent, and text that the database could not hold.
func (v *Visit) Screen(maxBytes int64) error {
	if crossOrigin.Check(v.Request) != nil {
		return refusal.New(refusal.Forbidden, "Origin", "the form came from another site")
	}
	v.Request.Body = http.MaxBytesReader(v.Writer, v.Request.Body, maxBytes)
	err := v.Request.ParseForm()
	if err == nil && v.ContentType() == "multipart/form-data" {
		err = v.Request.ParseMultipartForm(uploadInMemory)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal.New(refusal.BodyTooLarge, "body", "the form may have %d bytes at most", maxBytes)
	}
	if err != nil {
		return refusal.New(refusal.MalformedRequest, "body", "the form cannot be read")
	}
	texts := []string{v.Request.URL.Path}
	for _, values := range v.Request.Form {
		texts = append(texts, values...)
	}
	if all := strings.Join(texts, " "); !utf8.ValidString(all) || strings.ContainsRune(all, 0) {
		return refusal.New(refusal.MalformedRequest, "body", "the form is not text")
	}
	return nil
}
