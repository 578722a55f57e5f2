package bank

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// journal is an append-only file of JSON lines. It is apart from PostgreSQL, so that the banks keep
// their word while the product's database is crashed.
type journal[Line any] struct {
	file *os.File
}

// openJournal replays the file. A torn last line was never acknowledged, and is cut off.
func openJournal[Line any](path string, replay func(Line)) (*journal[Line], error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	reader := bufio.NewReader(file)
	for size := int64(0); ; {
		text, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return &journal[Line]{file}, file.Truncate(size)
		}
		var line Line
		if err := errors.Join(err, json.Unmarshal(text, &line)); err != nil {
			return nil, errors.Join(fmt.Errorf("%s is damaged at byte %d: %w", path, size, err), file.Close())
		}
		replay(line)
		size += int64(len(text))
	}
}

func (j *journal[Line]) append(line Line) error {
	return json.NewEncoder(j.file).Encode(line)
}
