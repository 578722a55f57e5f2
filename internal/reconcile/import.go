package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/statement"
)

// Upload says how to take a file. All of it is optional.
type Upload struct {
	Day    calendar.Day `query:"day" doc:"The business day that the whole file is for. By default, that of its lines."`
	Split  bool         `query:"split" doc:"The file covers several business days, and each line belongs to that of its date."`
	AsOf   time.Time    `query:"as_of" doc:"RFC 3339: up to when the file is complete. By default what it says itself, or else now."`
	DryRun bool         `query:"dry_run" doc:"Match it, say what would follow, and keep nothing."`

	// Layout takes the place of the institution's.
	Layout *statement.Layout
	// Progress, if any, is told how much of the file each pass over it has read.
	Progress func(doing string, read, size int64)
}

// ImportedDay is what became of one business day of a file.
type ImportedDay struct {
	Run       id.Run       `json:"run_id"`
	Day       calendar.Day `json:"day"`
	Statement id.Statement `json:"statement_id,omitempty"`
	Unchanged bool         `json:"unchanged" doc:"The file was imported before, so nothing follows."`
	Forecast  *Forecast    `json:"forecast,omitempty" doc:"Of a dry run."`
}

// Import stores a file as the statement of each business day that it covers, and sets their runs going.
// A file with a fault is refused whole.
func (s *Service) Import(ctx context.Context, operator audit.Actor, institution id.Institution, file io.Reader, upload Upload) ([]ImportedDay, error) {
	switch {
	case upload.Day != "" && !upload.Day.Valid():
		return nil, errBadDay
	case upload.Day != "" && upload.Split:
		return nil, refusal.Invalid("split", "cannot go with a day")
	case upload.Layout != nil && upload.Layout.Validate() != nil:
		return nil, upload.Layout.Validate()
	case upload.AsOf.After(time.Now().Add(maxClockSkew)):
		return nil, refusal.Invalid("as_of", "is in the future")
	}
	settings, err := s.Settings(ctx, institution)
	if err != nil {
		return nil, err
	}
	o, err := spool(func(into io.Writer) error {
		_, err := io.Copy(into, file)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer o.close()
	return s.take(ctx, operator, institution, settings, o, upload)
}

// take imports a file. Without an operator, it is the bank that handed it out.
func (s *Service) take(ctx context.Context, operator audit.Actor, institution id.Institution, settings ReconciliationSettings, o *original, upload Upload) ([]ImportedDay, error) {
	draft := Statement{SHA256: o.digest(), Size: o.size, UploadedBy: operator.ID, layout: *cmp.Or(upload.Layout, &settings.Layout)}
	found, err := surveyFile(ctx, upload.watch("Checking", o), o.size, draft.layout,
		placement{day: upload.Day, trusted: operator.ID == "", split: upload.Split, calendar: settings.Calendar})
	if err != nil {
		return nil, err
	}
	now := time.Now()
	draft.split, draft.AsOf = len(found.days) > 1, slices.MinFunc([]time.Time{cmp.Or(upload.AsOf, found.asOf, now), now}, time.Time.Compare)

	var days []ImportedDay
	for _, day := range slices.Sorted(maps.Keys(found.days)) {
		run, err := draftRun(ctx, s.DB, institution, day, settings)
		if draft.Balances = found.days[day]; err != nil {
			return nil, err
		}
		imported := ImportedDay{Run: run.ID, Day: day}
		if imported.Statement, err = s.repeats(ctx, s.DB, run, draft, upload); err == nil && upload.DryRun {
			imported.Forecast, err = s.forecast(ctx, run, draft, upload.watch("Matching "+string(day), o), settings)
		}
		if imported.Unchanged = imported.Statement != ""; err != nil {
			return nil, err
		}
		days = append(days, imported)
	}
	if upload.DryRun || !slices.ContainsFunc(days, func(d ImportedDay) bool { return !d.Unchanged }) {
		return days, nil
	}
	if err := s.store(ctx, draft.SHA256, upload.watch("Storing", o), o.size); err != nil {
		return nil, err
	}
	for i := range days {
		draft.ID, draft.Balances = id.NewStatement(), found.days[days[i].Day]
		if err := s.receive(ctx, operator, institution, &days[i], draft, upload); err != nil {
			return nil, err
		}
		s.wake(ctx, days[i].Run)
	}
	return days, nil
}

// repeats returns the earlier statement that makes this one needless, if there is any. The same file counts
// again only where its sender says that it is newer, and that tells us something: the day was not whole
// yet, or another file has stood since.
func (s *Service) repeats(ctx context.Context, db querier, run Run, draft Statement, upload Upload) (id.Statement, error) {
	earlier, err := statementsOf(ctx, db, run.ID)
	if !draft.AsOf.After(run.StartsAt) {
		err = cmp.Or(err, refusal.Invalid("as_of", "%s is before %s began", draft.AsOf.Format(time.RFC3339), run.Day))
	}
	latest := slices.IndexFunc(earlier, func(st Statement) bool { return st.ID == run.received })
	if err != nil || latest < 0 {
		return "", err
	}
	asOf := earlier[latest].AsOf
	whole := !asOf.Before(run.EndsAt)
	same := slices.IndexFunc(earlier, func(st Statement) bool {
		return bytes.Equal(st.SHA256, draft.SHA256) && st.layout == draft.layout && (st.ID == run.received || !st.MatchedUntil.IsZero())
	})
	switch {
	case same >= 0 && (!upload.AsOf.Truncate(time.Microsecond).After(asOf) || (same == latest && whole)),
		same >= 0 && draft.UploadedBy == "" && earlier[latest].UploadedBy != "" && whole: // The bank's old file undoes no operator's correction.
		return earlier[same].ID, nil
	case draft.AsOf.Before(asOf) && draft.AsOf.Before(run.EndsAt):
		return "", refusal.New(refusal.WrongStatus, "as_of", "the file is complete only up to %s, but %s has a statement up to %s",
			draft.AsOf.UTC().Format(time.RFC3339), run.Day, asOf.Format(time.RFC3339))
	}
	return "", nil
}

// receive makes a stored file a day's newest statement. The one before stands until this one is matched.
// A fetch that waits goes on waiting, so that the bank's own word can still correct one operator's upload.
func (s *Service) receive(ctx context.Context, operator audit.Actor, institution id.Institution, day *ImportedDay, st Statement, upload Upload) error {
	return s.withRun(ctx, institution, day.Day, func(tx pgx.Tx, run Run, _ ReconciliationSettings) (err error) {
		day.Statement, err = s.repeats(ctx, tx, run, st, upload)
		if day.Unchanged = day.Statement != ""; day.Unchanged || err != nil {
			return err
		}
		day.Statement = st.ID
		queries := &pgx.Batch{}
		queries.Queue(`INSERT INTO statements (id, run_id, sha256, size_bytes, as_of, layout, split, balances, uploaded_by) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			st.ID, run.ID, []byte(st.SHA256), st.Size, st.AsOf, st.layout, st.split, st.Balances, st.UploadedBy)
		queries.Queue(`
			UPDATE reconciliation_runs SET received_id = $2, stage = 'MATCH', version = version + 1, problem = '', updated_at = now()
			WHERE id = $1`, run.ID, st.ID)
		if err := tx.SendBatch(ctx, queries).Close(); err != nil || operator.ID == "" {
			return err
		}
		return audit.Record(ctx, tx, operator, "statement.import", st.ID, nil)
	})
}

// watched reports each read of a file.
type watched struct {
	*original
	report func(read int64)
}

func (w watched) ReadAt(into []byte, at int64) (int, error) {
	n, err := w.file.ReadAt(into, at)
	w.report(at + int64(n))
	return n, err
}

func (u Upload) watch(doing string, o *original) io.ReaderAt {
	if u.Progress == nil {
		return o.file
	}
	return watched{o, func(read int64) { u.Progress(doing, read, o.size) }}
}
