package iso20022

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tallyline/tallyline/internal/xmltext"
)

const maxIDRunes = 35

// Reader reads messages. It is safe for concurrent use.
type Reader struct {
	profiles map[Type]schema
	// official is nil unless ISO's own schemas are enforced too.
	official map[Type]schema
}

var compiledProfiles = sync.OnceValues(func() (map[Type]schema, error) {
	compiled := map[Type]schema{}
	for _, t := range Taken {
		xsd, err := Profile(t)
		if err == nil {
			compiled[t], err = compile(xsd)
		}
		if err != nil {
			return nil, fmt.Errorf("the profile of %s: %w", t, err)
		}
	}
	return compiled, nil
})

// NewReader returns a reader that enforces our profile, and the official schemas in schemaDir if that is
// not empty. Their files are named as ISO names them: pacs.008.001.08.xsd.
func NewReader(schemaDir string) (*Reader, error) {
	compiled, err := compiledProfiles()
	r := &Reader{profiles: compiled}
	if err != nil || schemaDir == "" {
		return r, err
	}
	files, err := os.ReadDir(schemaDir)
	if err != nil {
		return nil, err
	}
	r.official = map[Type]schema{}
	for _, file := range files {
		name, isSchema := strings.CutSuffix(file.Name(), ".xsd")
		if !isSchema || !typePattern.MatchString(name) {
			continue
		}
		xsd, err := os.ReadFile(filepath.Join(schemaDir, file.Name())) //nolint:gosec // The operator named the folder.
		if err == nil {
			r.official[Type(name)], err = compile(xsd)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	if len(r.official) == 0 {
		return nil, fmt.Errorf("%s has no file named like pacs.008.001.08.xsd", schemaDir)
	}
	return r, nil
}

// TooLarge refuses a message of more than MaxBytes.
func TooLarge() *Rejection {
	return unreadable("a message may have %d bytes at most", MaxBytes)
}

// Read returns what a file says. With a rejection, only the message's Type and ids may be set. Of a family
// that the gateway does not take, it reads no more than those.
func (r *Reader) Read(file []byte) (*Message, *Rejection) {
	s := &scanner{agents: map[Agent]*Agent{}}
	if fault := r.read(s, file); fault != nil {
		return &Message{Type: s.Type, ID: s.ID}, fault
	}
	message := s.Message
	return &message, nil
}

func (r *Reader) read(s *scanner, file []byte) *Rejection {
	if len(file) > MaxBytes {
		return TooLarge()
	}
	text := bytes.NewBuffer(make([]byte, 0, len(file)+bytes.MinRead))
	decoded, err := xmltext.UTF8(bytes.NewReader(file))
	if err == nil {
		_, err = text.ReadFrom(decoded)
	}
	if err != nil {
		return unreadable("%v", err)
	}
	s.source.text, s.tokens = text.Bytes(), newTokens(text.Bytes())
	if fault := s.scan(); fault != nil {
		return fault
	}
	if s.source.headBytes()*int64(len(s.Transactions)) > maxRepeatedBytes {
		return Reject(InvalidFormat, "GrpHdr: its size times the number of transactions may be %d bytes at most", maxRepeatedBytes)
	}
	if fault := cmp.Or(s.checkHeader(), r.validate(&s.Message)); fault != nil {
		return fault
	}
	if s.Type.Family() == StatusRequest && len(s.Inquiries) == 0 {
		return Reject(InvalidFormat, "TxInf: a status request needs one, or an OrgnlGrpInf")
	}
	return s.checkAmounts()
}

func (s *scanner) checkHeader() *Rejection {
	s.BusinessID = s.header.value("BizMsgIdr")
	if utf8.RuneCountInString(s.BusinessID) > maxIDRunes {
		return Reject(InvalidFormat, "AppHdr/BizMsgIdr: it may have %d characters at most", maxIDRunes)
	}
	// Some networks leave the version out, and some add a suffix of their own.
	if stated := s.header.value("MsgDefIdr"); !strings.HasPrefix(stated, string(s.Type)) && !strings.HasPrefix(string(s.Type), stated) {
		return Reject(InvalidFormat, "AppHdr/MsgDefIdr: it is %s, but the message is a %s", stated, s.Type)
	}
	return nil
}

var namespaceInBraces = regexp.MustCompile(`\{` + namespacePrefix + `[^}]*\}`)

func (r *Reader) validate(m *Message) *Rejection {
	var schemas []schema
	if own, taken := r.profiles[m.Type]; taken {
		schemas = append(schemas, own)
	} else if _, known := profiles[m.Type.Family()]; known {
		return NotTaken(m.Type)
	}
	if official, present := r.official[m.Type]; present {
		schemas = append(schemas, official)
	} else if r.official != nil {
		return Reject(InvalidFormat, "Document: the official schemas are enforced, and %s.xsd is not among them", m.Type)
	}
	for part := range m.source.slices() {
		for _, schema := range schemas {
			if v := schema.check(part.document); v != nil && v.line == 0 {
				return unreadable("%s", v.text)
			} else if v != nil {
				return Reject(InvalidFormat, "line %d: %s", m.source.lineOf(part, v.line), namespaceInBraces.ReplaceAllString(v.text, ""))
			}
		}
	}
	return nil
}
