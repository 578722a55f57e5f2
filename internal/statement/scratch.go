package statement

import "os"

// scratchFile is a temporary file that comes into being with its first bytes.
type scratchFile struct {
	*os.File
	size int64
}

func (f *scratchFile) append(data []byte) (err error) {
	if f.File == nil {
		if f.File, err = os.CreateTemp("", "tallyline-statement-"); err != nil {
			return err
		}
		_ = os.Remove(f.Name()) // At once, so that a crash leaves no account data behind.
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
