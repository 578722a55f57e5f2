package iso20022

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"

	"github.com/tallyline/tallyline/internal/xmltext"
)

// The limits of a message. docs/interbank.md states them.
const (
	MaxBytes        = 64 << 20
	MaxTransactions = 100_000
	maxDepth        = 64
	maxAttributes   = 64
	// maxPartBytes is for each transaction, for all before the first, and for all after the last.
	maxPartBytes = 1 << 20
	// maxRepeatedBytes is for the group header, which is forwarded with each transaction.
	maxRepeatedBytes = 2 * MaxBytes
)

// tokens reads XML within the limits. libxml2 sees only what has passed here, so never a DOCTYPE.
type tokens struct {
	decoder *xml.Decoder
	depth   int
	// at is where the latest token starts, and partStart where the part that it belongs to does.
	at, partStart int64
}

func newTokens(text []byte) *tokens {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = xmltext.AlreadyDecoded
	return &tokens{decoder: decoder}
}

// next returns nil at the end of the text.
func (t *tokens) next() (xml.Token, *Rejection) {
	t.at = t.decoder.InputOffset()
	token, err := t.decoder.Token()
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, unreadable("%v", err)
	}
	switch token := token.(type) {
	case xml.Directive:
		return nil, unreadable("DOCTYPE: a document type declaration is not allowed")
	case xml.StartElement:
		if t.depth++; t.depth > maxDepth {
			return nil, unreadable("%s: elements may be nested %d deep at most", token.Name.Local, maxDepth)
		}
		if len(token.Attr) > maxAttributes {
			return nil, unreadable("%s: an element may have %d attributes at most", token.Name.Local, maxAttributes)
		}
	case xml.EndElement:
		t.depth--
	}
	if t.decoder.InputOffset()-t.partStart > maxPartBytes {
		line, _ := t.decoder.InputPos()
		return nil, unreadable("line %d: a transaction, and what stands before or after all of them, may have %d bytes at most", line, maxPartBytes)
	}
	return token, nil
}

// element reads the rest of the element that start, the latest token, opens.
func (t *tokens) element(start xml.StartElement) (*node, *Rejection) {
	n := &node{name: start.Name.Local, attributes: start.Attr, span: span{start: t.at}, content: span{start: t.decoder.InputOffset()}}
	for {
		token, fault := t.next()
		if fault != nil {
			return nil, fault
		}
		switch token := token.(type) {
		case xml.StartElement:
			child, fault := t.element(token)
			if fault != nil {
				return nil, fault
			}
			n.children = append(n.children, child)
		case xml.CharData:
			n.text = append(n.text, token...)
		case xml.EndElement, nil: // The decoder reports an end of text within an element as an error.
			n.end, n.content.end = t.decoder.InputOffset(), t.at
			return n, nil
		}
	}
}
