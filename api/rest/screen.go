package rest

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	// maxBodyBytes holds the largest metadata, even with every character escaped.
	maxBodyBytes = 512 << 10
	maxJSONDepth = 8
)

// screenParameters, like screenBody, refuses input that later layers would silently alter, or refuse without naming the field:
// encoding/json replaces invalid UTF-8, keeps the last of two equal names and validates numbers as
// floats, and PostgreSQL stores no NUL.
func screenParameters(c *gin.Context) error {
	query, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return refusal.New(refusal.MalformedRequest, "query", "%v", err)
	}
	query["Idempotency-Key"] = append(query["Idempotency-Key"], c.Request.Header.Values("Idempotency-Key")...)
	for _, param := range c.Params {
		query.Add(param.Key, param.Value)
	}
	for name, values := range query {
		if len(values) > 1 {
			return refusal.Invalid(name, "is given more than once")
		}
		if len(values) == 1 && (!utf8.ValidString(values[0]) || strings.ContainsRune(values[0], 0)) {
			return refusal.Invalid(name, "must be valid UTF-8 without NUL")
		}
	}

	return nil
}

func screenBody(c *gin.Context, isJSON bool) error {
	if c.Request.ContentLength == 0 {
		return nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal.New(refusal.BodyTooLarge, "body", "may have %d bytes at most", maxBodyBytes)
	}
	if err != nil {
		return services.ErrCutOff
	}
	if isJSON {
		// Windows editors put a byte order mark before JSON, and RFC 8259 lets a reader ignore it.
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
		// The body is JSON whatever the header says: curl -d calls it a form.
		c.Request.Header.Set("Content-Type", "application/json")
		err = screenJSON(body)
	}
	c.Request.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

func screenJSON(body []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return refusal.New(refusal.MalformedRequest, fieldAt(syntax.JSONPointer), "not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
		}
		var fault string
		switch {
		case err != nil:
			return err
		case decoder.StackDepth() > maxJSONDepth:
			fault = "is nested too deeply"
		case token.Kind() == '"' && strings.ContainsRune(token.String(), 0):
			fault = "must not contain NUL"
		case token.Kind() == '0' && !wholeNumber(token.String()):
			fault = "a number must be whole, fit in 64 bits, and have no decimal point or exponent"
		default:
			continue
		}
		return refusal.Invalid(fieldAt(decoder.StackPointer()), "%s", fault)
	}
}

func wholeNumber(literal string) bool {
	_, err := strconv.ParseInt(literal, 10, 64)
	return err == nil
}

func fieldAt(pointer jsontext.Pointer) string {
	return cmp.Or(strings.Join(slices.Collect(pointer.Tokens()), "."), "body")
}
