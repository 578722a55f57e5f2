package iso20022

import (
	"bytes"
	"crypto/sha256"
	"encoding/xml"
	"regexp"
	"strconv"
	"strings"
)

var typePattern = regexp.MustCompile(`^[a-z]{4}\.\d{3}\.\d{3}\.\d{2}$`)

// scanner finds the message in its envelope, and reads it one transaction at a time.
type scanner struct {
	*tokens
	Message
	header, group, originalGroup *node
	agents                       map[Agent]*Agent
	// around has the attributes of each open element of the envelope.
	around [][]xml.Attr
	// expected says what was wrong with the nearest thing to a message so far.
	expected *Rejection
}

func (s *scanner) scan() *Rejection {
	s.expected = unreadable("Document: there is no element in a namespace that starts with %s", namespacePrefix)
	for roots := 0; ; {
		token, fault := s.next()
		if fault != nil {
			return fault
		}
		switch token := token.(type) {
		case nil:
			if s.Type == "" {
				return s.expected
			}
			return nil
		case xml.StartElement:
			if s.depth == 1 {
				if roots++; roots > 1 {
					return unreadable("%s: a file may have one root element only", token.Name.Local)
				}
			}
			if fault := s.enter(token); fault != nil {
				return fault
			}
		case xml.EndElement:
			s.around = s.around[:len(s.around)-1]
		case xml.CharData:
			if s.depth == 0 && len(bytes.TrimSpace(token)) > 0 {
				return unreadable("this is not XML: it has text outside any element")
			}
		}
	}
}

func (s *scanner) enter(start xml.StartElement) (fault *Rejection) {
	messageType := s.typeOf(start.Name)
	switch {
	case start.Name.Local == "AppHdr" && s.header != nil, messageType != "" && s.Type != "":
		return Reject(InvalidFormat, "%s: an envelope may hold one header and one message only", start.Name.Local)
	case start.Name.Local == "AppHdr":
		s.header, fault = s.element(start)
		return fault
	case messageType != "":
		s.Type = messageType
		s.source.open(start, span{s.at, s.decoder.InputOffset()}, s.around)
		return s.body()
	}
	s.around = append(s.around, start.Attr)
	return nil
}

// typeOf returns "" for an element that is part of an envelope.
func (s *scanner) typeOf(name xml.Name) Type {
	text, isISO := strings.CutPrefix(name.Space, namespacePrefix)
	messageType := Type(text)
	if !isISO || !typePattern.MatchString(text) || strings.HasPrefix(text, "head.") || strings.HasPrefix(text, "nvlp.") {
		for family, p := range profiles {
			if p.root == name.Local {
				s.expected = Reject(InvalidFormat, "%s: its namespace is %q, but must be %s%s.001.NN", name.Local, name.Space, namespacePrefix, family)
			}
		}
		return ""
	}
	p, profiled := profiles[messageType.Family()]
	if name.Local == "Document" || (profiled && name.Local != p.root) {
		if profiled && s.expected.Unreadable {
			s.expected = Reject(InvalidFormat, "%s: it is missing from this %s", p.root, messageType)
		}
		return ""
	}
	return messageType
}

// body reads the children of the message's element. It keeps no transaction's tree.
func (s *scanner) body() *Rejection {
	meaning := sha256.New()
	meaning.Write([]byte(s.Type.Family()))
	for {
		token, fault := s.next()
		if fault != nil {
			return fault
		}
		switch token := token.(type) {
		case xml.EndElement:
			s.source.end = s.at
			meaning.Sum(s.Fingerprint[:0])
			return nil
		case xml.StartElement:
			child, fault := s.element(token)
			if fault != nil {
				return fault
			}
			fingerprint := child.fingerprint()
			meaning.Write(fingerprint[:])
			if fault := s.take(child); fault != nil {
				return fault
			}
		}
	}
}

func (s *scanner) take(child *node) *Rejection {
	count := len(s.source.transactions)
	switch child.name {
	case "GrpHdr", "Assgnmt":
		s.group, s.source.group = child, child
		s.ID, s.Instructed = Shorten(child.value("MsgId", "Id"), maxIDRunes), s.agent(child.find("InstdAgt"))
		count, _ = strconv.Atoi(child.value("NbOfTxs")) // The schema refuses what is no number.
	case "OrgnlGrpInf":
		if s.originalGroup = child; s.Type.Family() == StatusRequest {
			s.Inquiries = append(s.Inquiries, originalOf(nil, child))
		}
	case profiles[s.Type.Family()].transaction:
		s.source.transactions = append(s.source.transactions, child.span)
		s.partStart = child.end
		s.extract(child)
		count++
	}
	if count > MaxTransactions {
		return Reject(InvalidFormat, "NbOfTxs: a message may have %d transactions at most", MaxTransactions)
	}
	return nil
}
