package reconcile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"os"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/statement"
)

// partitions is how many parts a day is matched in. Memory holds one part's requests at a time.
const partitions = 64

var partitionSeed = maphash.MakeSeed()

// entry is a line of a statement, or with row 0 a request that we have as executed.
type entry struct {
	Reference string
	money.Amount
	Row               int
	Pending, Reversal bool
	Class             statement.Class
	Text              string
}

// spill sorts entries into files by their references, so that a day of any size is joined a part at a time.
type spill struct {
	files   [partitions]*os.File
	writers [partitions]*bufio.Writer
	record  []byte
}

func (s *spill) add(e entry) (err error) {
	part := maphash.String(partitionSeed, e.Reference) % partitions
	if s.files[part] == nil {
		if s.files[part], err = statement.Scratch(); err != nil {
			return err
		}
		s.writers[part] = bufio.NewWriterSize(s.files[part], 32<<10)
	}
	r := binary.AppendVarint(binary.AppendVarint(append(s.record[:0], 0, 0, flag(e.Pending), flag(e.Reversal)), int64(e.Minor)), int64(e.Row))
	for _, text := range [...]string{e.Reference, string(e.Currency), string(e.Class), e.Text} {
		r = append(binary.AppendVarint(r, int64(len(text))), text...)
	}
	binary.LittleEndian.PutUint16(r, uint16(len(r))) //nolint:gosec // The reader bounds a reference and a text.
	s.record = r
	_, err = s.writers[part].Write(r)
	return err
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// read passes each of a part's entries on, in the order in which they were added.
func (s *spill) read(part int, each func(entry) error) error {
	if s.files[part] == nil {
		return nil
	}
	if err := s.writers[part].Flush(); err != nil {
		return err
	}
	records := bufio.NewReaderSize(io.NewSectionReader(s.files[part], 0, math.MaxInt64), 64<<10)
	for {
		record, err := records.Peek(2)
		if len(record) == 0 && errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			record, err = records.Peek(int(binary.LittleEndian.Uint16(record)))
		}
		if err == nil {
			err = each(decode(record))
		}
		if err != nil {
			return err
		}
		_, _ = records.Discard(len(record)) // It is in the buffer.
	}
}

func decode(record []byte) entry {
	at, whole := 4, string(record) // All its texts share this one allocation.
	number := func() int64 {
		value, size := binary.Varint(record[at:])
		at += size
		return value
	}
	text := func() string {
		size := int(number())
		at += size
		return whole[at-size : at]
	}
	e := entry{Pending: record[2] == 1, Reversal: record[3] == 1}
	e.Minor, e.Row = money.Minor(number()), int(number())
	e.Reference, e.Currency, e.Class, e.Text = text(), money.Currency(text()), statement.Class(text()), text()
	return e
}

func (s *spill) close() {
	for _, file := range s.files {
		if file != nil {
			_ = file.Close() // Nothing in it is wanted any more.
		}
	}
}
