package iso20022

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/xml"
	"strings"
)

// node is an element, with its place in the text. Its methods take a nil node as an absent element.
type node struct {
	name       string
	attributes []xml.Attr
	text       []byte
	children   []*node
	span
	// content is what stands between its tags.
	content span
}

// span is a range of bytes.
type span struct{ start, end int64 }

// find returns the first element on a path such as "PmtId/TxId".
func (n *node) find(path string) *node {
	for name := range strings.SplitSeq(path, "/") {
		n = n.child(name)
	}
	return n
}

func (n *node) child(name string) *node {
	if n != nil {
		for _, child := range n.children {
			if child.name == name {
				return child
			}
		}
	}
	return nil
}

func (n *node) String() string {
	if n == nil {
		return ""
	}
	// Only what XML calls white space: an id that the schema takes for filled must not read as empty.
	return strings.Trim(string(n.text), " \t\r\n")
}

// value returns the text on the first of the paths that has any.
func (n *node) value(paths ...string) string {
	for _, path := range paths {
		if text := n.find(path).String(); text != "" {
			return text
		}
	}
	return ""
}

func (n *node) currency() string {
	if n != nil {
		for _, attribute := range n.attributes {
			if attribute.Name == (xml.Name{Local: "Ccy"}) {
				return attribute.Value
			}
		}
	}
	return ""
}

// fingerprint leaves out the time of creation, which a sender may renew on a resend. Fingerprints are
// stored, so this layout is fixed.
func (n *node) fingerprint(context ...string) Fingerprint {
	buffer := make([]byte, 0, n.end-n.start)
	for _, text := range context {
		buffer = appendText(buffer, text)
	}
	return sha256.Sum256(n.appendMeaning(buffer))
}

func (n *node) appendMeaning(buffer []byte) []byte {
	text := n.String()
	if (n.currency() != "" || n.name == "CtrlSum") && strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	buffer = appendText(appendText(appendText(buffer, n.name), n.currency()), text)
	for _, child := range n.children {
		if child.name != "CreDtTm" {
			buffer = child.appendMeaning(buffer)
		}
	}
	return appendText(buffer, "") // No element has an empty name, so this ends the children.
}

func appendText(buffer []byte, text string) []byte {
	return append(binary.AppendUvarint(buffer, uint64(len(text))), text...)
}
