// Package xmltext turns the bytes of an XML file into the UTF-8 text that our readers work on.
package xmltext

import (
	"bufio"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxDeclarationBytes = 256

var (
	declaration      = regexp.MustCompile(`^<\?xml\s[^>]*?\sencoding\s*=\s*["']([^"']*)["']`)
	unicodeEncodings = regexp.MustCompile(`^(?i)utf-?(8|16.*)$`)
)

// UTF8 decodes a file as its byte order mark says, or else its declaration. The declaration stays in the
// text, so give an xml.Decoder AlreadyDecoded as its CharsetReader.
func UTF8(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(maxDeclarationBytes) // A failure comes up again with the first read.
	declared := encoding.Nop
	if name := declaration.FindSubmatch(start); name != nil && !unicodeEncodings.Match(name[1]) {
		var err error
		if declared, err = htmlindex.Get(string(name[1])); err != nil {
			return nil, fmt.Errorf("the encoding %q is unknown", name[1])
		}
	}
	return transform.NewReader(buffered, unicode.BOMOverride(declared.NewDecoder())), nil
}

// AlreadyDecoded is the CharsetReader for text that UTF8 returned.
func AlreadyDecoded(_ string, text io.Reader) (io.Reader, error) {
	return text, nil
}
