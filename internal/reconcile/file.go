package reconcile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"

	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/statement"
)

const pieceBytes = 1 << 20

// original is a statement file on our own disk. Write fills it.
type original struct {
	file *os.File
	hash hash.Hash
	size int64
}

// spool returns what fill writes. The caller closes it.
func spool(fill func(io.Writer) error) (*original, error) {
	file, err := statement.Scratch()
	if err != nil {
		return nil, err
	}
	o := &original{file: file, hash: sha256.New()}
	if err := fill(o); err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (o *original) Write(content []byte) (int, error) {
	if o.size += int64(len(content)); o.size > provider.MaxStatementBytes {
		return 0, refusal.New(refusal.BodyTooLarge, "file", "may have %d bytes at most", provider.MaxStatementBytes)
	}
	o.hash.Write(content)
	return o.file.Write(content)
}

func (o *original) digest() []byte {
	return o.hash.Sum(nil)
}

func (o *original) close() {
	_ = o.file.Close() // Nothing in it is wanted any more.
}

// store commits each piece by itself. Pieces of a file that no statement names do no harm.
func (s *Service) store(ctx context.Context, digest []byte, content io.ReaderAt, size int64) error {
	buffer := make([]byte, pieceBytes)
	for at := int64(0); at < size; at += pieceBytes {
		piece := buffer[:min(pieceBytes, size-at)]
		if _, err := content.ReadAt(piece, at); err != nil {
			return err
		}
		if _, err := s.DB.Exec(ctx, `INSERT INTO statement_files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, digest, at/pieceBytes, piece); err != nil {
			return err
		}
	}
	return nil
}

// WriteOriginal writes a statement's file as it was received, and fails at its end if that has another hash.
func (s *Service) WriteOriginal(ctx context.Context, st Statement, out io.Writer) error {
	hash := sha256.New()
	for at := int64(0); at < st.Size; at += pieceBytes {
		var piece []byte
		if err := s.DB.QueryRow(ctx, `SELECT content FROM statement_files WHERE sha256 = $1 AND piece = $2`, []byte(st.SHA256), at/pieceBytes).Scan(&piece); err != nil {
			return err
		}
		if _, err := io.MultiWriter(hash, out).Write(piece); err != nil {
			return err
		}
	}
	if !bytes.Equal(hash.Sum(nil), st.SHA256) {
		return fmt.Errorf("the stored file of %s does not have its SHA-256", st.ID)
	}
	return nil
}

// Digest is a SHA-256, written in hexadecimal.
type Digest []byte

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) {
	return hex.AppendEncode(nil, d), nil
}
