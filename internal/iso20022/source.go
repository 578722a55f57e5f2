package iso20022

import (
	"bytes"
	"encoding/xml"
	"iter"
	"maps"
	"slices"
	"strings"
)

// sliceBytes is about how much of a message libxml2 holds as a tree at one time.
const sliceBytes = 256 << 10

// source cuts bare Documents out of a message's text, and leaves the sender's bytes as they are.
type source struct {
	text []byte
	// prefix is that of the message's element, with its colon. opening and closing stand around its children.
	prefix, opening, closing string
	// span covers those children.
	span
	group        *node
	transactions []span
}

// open notes the message's element, whose start tag is at tag. A Document gets every namespace in scope there.
func (s *source) open(start xml.StartElement, tag span, around [][]xml.Attr) {
	written := string(s.text[tag.start+1 : tag.end])
	name := written[:strings.IndexAny(written, " \t\r\n/>")]
	s.prefix, s.start = strings.TrimSuffix(name, start.Name.Local), tag.end

	inScope := map[string]string{}
	for _, attribute := range slices.Concat(append(around, start.Attr)...) {
		if attribute.Name.Space == "xmlns" {
			inScope["xmlns:"+attribute.Name.Local] = attribute.Value
		} else if attribute.Name == (xml.Name{Local: "xmlns"}) {
			inScope["xmlns"] = attribute.Value
		}
	}
	var opening strings.Builder
	opening.WriteString("<" + s.prefix + "Document")
	for _, declaration := range slices.Sorted(maps.Keys(inScope)) {
		opening.WriteString(" " + declaration + `="`)
		_ = xml.EscapeText(&opening, []byte(inScope[declaration])) // A Builder never fails.
		opening.WriteString(`"`)
	}
	s.opening, s.closing = opening.String()+"><"+name+">", "</"+name+"></"+s.prefix+"Document>"
}

func (s *source) bytes(part span) []byte {
	return s.text[part.start:part.end]
}

func (s *source) document(children ...[]byte) []byte {
	return slices.Concat([]byte(s.opening), slices.Concat(children...), []byte(s.closing))
}

// head is all that stands before the first transaction.
func (s *source) head() span {
	if len(s.transactions) == 0 {
		return s.span
	}
	return span{s.start, s.transactions[0].start}
}

// headBytes is what every Document repeats.
func (s *source) headBytes() int64 {
	return int64(len(s.bytes(s.head())) + len(s.opening))
}

// slice is a Document with the message's head and a run of its transactions.
type slice struct {
	document []byte
	head     span
	run      span
}

// slices yields Documents that are all valid exactly if the whole message is. Each starts with the last
// transaction of the one before, so that nothing can hide between two.
func (s *source) slices() iter.Seq[slice] {
	return func(yield func(slice) bool) {
		head := s.head()
		from, size := head.end, max(sliceBytes, s.headBytes())
		cut := func(to int64) bool {
			return yield(slice{s.document(s.bytes(head), s.bytes(span{from, to})), head, span{from, to}})
		}
		for _, t := range s.transactions {
			if t.start-from > size {
				if !cut(t.end) {
					return
				}
				from = t.start
			}
		}
		cut(s.end)
	}
}

// lineOf turns a line of a slice into one of the file.
func (s *source) lineOf(part slice, line int) int {
	lines := func(part span) int { return bytes.Count(s.bytes(part), []byte("\n")) }
	if inRun := line - lines(part.head); inRun > 1 {
		return lines(span{0, part.run.start}) + inRun
	}
	return lines(span{0, part.head.start}) + line
}

// Forward returns a Document of the message's own type that holds one transaction, byte for byte, and
// nothing of the others.
func (m *Message) Forward(position int) []byte {
	s := &m.source
	// The group's own start tag may declare prefixes that its children use.
	children := [][]byte{s.bytes(span{s.group.start, s.group.content.start})}
	for _, child := range s.group.children {
		switch {
		case child.name == "NbOfTxs":
			children = append(children, s.bytes(span{child.start, child.content.start}), []byte("1"), s.bytes(span{child.content.end, child.end}))
		case child.name != "CtrlSum" && !strings.HasPrefix(child.name, "Ttl"):
			children = append(children, s.bytes(child.span))
		}
	}
	groupEnd := span{s.group.content.end, s.transactions[0].start}
	return s.document(append(children, s.bytes(groupEnd), s.bytes(s.transactions[position]))...)
}
