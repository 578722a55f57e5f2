package statement

import (
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
)

const (
	// maxCellBytes is beyond the length of any value that we keep whole.
	maxCellBytes = 1024

	stringsPerBlock = 32
	maxHeldBytes    = 8 << 20
	cachedBlocks    = 256
	maxStrings      = 64 << 20
)

func cellText(text string) string {
	return clip(trim(strings.ReplaceAll(text, "_x000D_", "")), maxCellBytes)
}

// richText joins the runs of a string, without its guide to pronunciation.
type richText struct {
	text     []byte
	phonetic bool
}

func (r *richText) open(name string) {
	r.phonetic = r.phonetic || name == "rPh"
}

func (r *richText) close(name string, text []byte) {
	if name == "t" && !r.phonetic && len(r.text) < maxRowBytes {
		r.text = append(r.text, text...)
	}
	r.phonetic = r.phonetic && name != "rPh"
}

func (r *richText) take() string {
	text := cellText(string(r.text))
	r.text = r.text[:0]
	return text
}

// sharedStrings is a workbook's table of texts, which has every reference. The first ones stay in memory, and
// the others go to a temporary file in blocks. Sheets use them nearly in order, so a small cache does.
type sharedStrings struct {
	held      []string
	heldBytes int

	file scratchFile
	// ends has the offset after each block in file, and last the strings after those.
	ends  []int64
	last  []string
	cache [cachedBlocks]struct {
		block   int
		strings []string
	}
}

func (s *sharedStrings) loader() xmlVisitor {
	var item richText
	return xmlVisitor{
		open: func(element xml.StartElement) error { item.open(element.Name.Local); return nil },
		close: func(name string, text []byte) error {
			if name == "si" {
				return s.add(item.take())
			}
			item.close(name, text)
			return nil
		},
	}
}

func (s *sharedStrings) add(text string) error {
	if s.heldBytes < maxHeldBytes {
		const overheadBytes = 24
		s.held, s.heldBytes = append(s.held, text), s.heldBytes+len(text)+overheadBytes
		return nil
	}
	if s.last = append(s.last, text); len(s.last) < stringsPerBlock {
		return nil
	}
	if len(s.ends)*stringsPerBlock > maxStrings {
		return refuse("the workbook has more than %d texts; save it as CSV", maxStrings)
	}
	err := s.file.append([]byte(strings.Join(s.last, "\x00"))) // XML has no NUL.
	s.ends, s.last = append(s.ends, s.file.size), s.last[:0]
	return err
}

func (s *sharedStrings) start(block int) int64 {
	if block == 0 {
		return 0
	}
	return s.ends[block-1]
}

func (s *sharedStrings) at(written string) (string, error) {
	index, err := strconv.Atoi(written)
	if err != nil || index < 0 || index >= len(s.held)+len(s.ends)*stringsPerBlock+len(s.last) {
		return "", refuse("the workbook is damaged: a cell names the text %s, which it lacks", quote(written))
	}
	if index < len(s.held) {
		return s.held[index], nil
	}
	block, within := (index-len(s.held))/stringsPerBlock, (index-len(s.held))%stringsPerBlock
	if block == len(s.ends) {
		return s.last[within], nil
	}
	cached := &s.cache[block%cachedBlocks]
	if cached.strings == nil || cached.block != block {
		joined := make([]byte, s.ends[block]-s.start(block))
		if _, err := s.file.ReadAt(joined, s.start(block)); err != nil {
			return "", fmt.Errorf("read a temporary file: %w", err)
		}
		cached.block, cached.strings = block, strings.Split(string(joined), "\x00")
	}
	return cached.strings[within], nil
}
