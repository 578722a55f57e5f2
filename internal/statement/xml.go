package statement

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tallyline/tallyline/internal/xmltext"
)

const (
	maxXMLDepth   = 64
	maxTokenBytes = 1 << 20
)

var errLongToken = fmt.Errorf("a tag or a text is longer than %d bytes", maxTokenBytes)

// xmlVisitor is told of elements by their local name, since banks differ in versions and prefixes.
type xmlVisitor struct {
	open func(element xml.StartElement) error
	// close gets the text after the element's last child. It is valid until close returns.
	close func(name string, text []byte) error
}

// malformedXML is the file's fault, unlike an error of the visitor.
type malformedXML struct {
	line  int
	cause error
}

func (m malformedXML) Error() string {
	// The decoder's messages quote the file's bytes as they are.
	cause := strings.ToValidUTF8(strings.ReplaceAll(m.cause.Error(), "\x00", "?"), "?")
	return fmt.Sprintf("line %d: %s", m.line, clip(cause, maxHeaderBytes))
}

// tokenLimit keeps the decoder from gathering one endless token in memory.
type tokenLimit struct {
	io.Reader
	sinceToken int
}

func (l *tokenLimit) Read(into []byte) (int, error) {
	if l.sinceToken > maxTokenBytes {
		return 0, errLongToken
	}
	n, err := l.Reader.Read(into)
	l.sinceToken += n
	return n, err
}

func walkXML(file io.Reader, visit xmlVisitor) error {
	decoded, err := xmltext.UTF8(file)
	if err != nil {
		return malformedXML{1, err}
	}
	limit := &tokenLimit{Reader: decoded}
	decoder := xml.NewDecoder(limit)
	decoder.CharsetReader = xmltext.AlreadyDecoded
	malformed := func(cause error) error {
		if syntax, ok := errors.AsType[*xml.SyntaxError](cause); ok {
			cause = errors.New("the XML is malformed: " + syntax.Msg)
		}
		line, _ := decoder.InputPos()
		return malformedXML{line, cause}
	}
	var open []xml.Name
	var text []byte
	for {
		token, err := decoder.RawToken()
		limit.sinceToken = 0
		switch {
		case errors.Is(err, io.EOF) && len(open) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return malformed(fmt.Errorf("the file ends inside %s, so it is incomplete", quote(open[len(open)-1].Local)))
		case err != nil:
			return malformed(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) == maxXMLDepth || len(token.Name.Space)+len(token.Name.Local) > maxHeaderBytes {
				return malformed(fmt.Errorf("elements are nested deeper than %d, or a name is longer than %d bytes", maxXMLDepth, maxHeaderBytes))
			}
			open, text = append(open, token.Name), text[:0]
			err = visit.open(token)
		case xml.EndElement:
			if len(open) == 0 || open[len(open)-1] != token.Name {
				return malformed(fmt.Errorf("the end tag %s closes no open element", quote(token.Name.Local)))
			}
			err = visit.close(token.Name.Local, text)
			open, text = open[:len(open)-1], text[:0]
		case xml.CharData:
			if text = append(text, token...); len(text) > maxTokenBytes {
				return malformed(errLongToken)
			}
		case xml.Directive:
			return malformed(errors.New("a DOCTYPE is not allowed"))
		}
		if err != nil {
			return err
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
