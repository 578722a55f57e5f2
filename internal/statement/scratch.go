package statement

import (
	"errors"
	"os"
)

// Scratch returns a temporary file that has no name, so that not even a crash leaves account data behind.
func Scratch() (*os.File, error) {
	file, err := os.CreateTemp("", "tallyline-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// scratchFile is one that comes into being with its first bytes.
type scratchFile struct {
	*os.File
	size int64
}

func (f *scratchFile) append(data []byte) (err error) {
	if f.File == nil {
		if f.File, err = Scratch(); err != nil {
			return err
		}
	}
	written, err := f.Write(data)
	f.size += int64(written)
	return err
}

func (f *scratchFile) close() {
	if f.File != nil {
		_ = f.Close() // Nothing in it is needed any more.
	}
}
