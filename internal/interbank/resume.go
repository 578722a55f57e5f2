package interbank

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/participant"
)

// ResumeUnfinished takes in the rest of each message whose intake was cut short.
func (s *Service) ResumeUnfinished(ctx context.Context) error {
	rows, _ := s.DB.Query(ctx, selectMessages+`WHERE taken < transactions AND received_at < now() - $1::interval ORDER BY received_at LIMIT 100`, resumeAfter)
	unfinished, err := pgx.CollectRows(rows, messageColumns.Scan)
	for _, m := range unfinished {
		// One whose count has moved since the last look is being worked on.
		if seen, _ := s.progress.Swap(m.ID, m.Taken); seen == m.Taken {
			err = errors.Join(err, s.resume(ctx, m))
		}
	}
	if len(unfinished) == 0 {
		s.progress.Clear()
	}
	return err
}

func (s *Service) resume(ctx context.Context, m Message) error {
	var file bytes.Buffer
	if err := s.Original(m)(ctx, &file); err != nil {
		return err
	}
	// It has passed the schemas that were in force then, which always include our own.
	reader, err := iso20022.NewReader("")
	if err != nil {
		return err
	}
	read, fault := reader.Read(file.Bytes())
	if fault != nil {
		return fmt.Errorf("%s can no longer be read: %w", m.ID, fault)
	}
	in, queries := &intake{read: read, record: m}, &pgx.Batch{}
	participant.QueueDirectory(queries, read.Agents, &in.directory)
	if err = s.DB.SendBatch(ctx, queries).Close(); err == nil {
		_, _, err = s.takeIn(ctx, in)
	}
	return err
}
