package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	mattersAtOnce = 256
	repairsAtOnce = 64
)

// errOvertaken means that a statement or a movement changed while its matters were judged. They are judged again.
var errOvertaken = errors.New("the facts have changed")

// reviewing judges an institution's matters as they stand in one generation.
type reviewing struct {
	*Service
	judge
	generation int64
	waiting    []review.Key
}

// review judges all that a new statement may have changed: its own loose ends, those of the one that it
// replaced, what was carried over, and the open differences. It may run any number of times, at once too.
func (s *Service) review(ctx context.Context, run Run) error {
	for range 5 {
		if err := s.reviewOnce(ctx, run); !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return errOvertaken
}

// ReviewSettledDoubts has a day judged again when the request of one of its open differences has been executed
// since. The difference is then another, and may need a hold.
func (s *Service) ReviewSettledDoubts(ctx context.Context) error {
	rows, _ := s.DB.Query(ctx, `
		UPDATE reconciliation_runs SET stage = 'REVIEW', version = version + 1, updated_at = now()
		WHERE stage IN ('VERIFY', 'DONE') AND (institution_id, day) IN (
			SELECT institution_id, day FROM review_items i
			WHERE status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL') AND day + 0 IS NOT NULL AND movement_id <> '' AND ledger_minor = 0 AND (
				SELECT state = 'EXECUTED' AND step NOT IN ('authorize', 'void') FROM attempts WHERE (institution_id, reference) = (i.institution_id, i.reference)))
		RETURNING id`)
	runs, err := pgx.CollectRows(rows, pgx.RowTo[id.Run])
	for _, runID := range runs {
		s.wake(ctx, runID)
	}
	return err
}

func (s *Service) reviewOnce(ctx context.Context, run Run) (err error) {
	r := &reviewing{Service: s}
	var settings ReconciliationSettings
	err = s.DB.QueryRow(ctx, `SELECT generation, settings FROM reconciliation_settings WHERE institution_id = $1`, run.Institution).Scan(&r.generation, &settings)
	if err != nil {
		return err
	}
	// The writer's time comes after the generation, so that all that an earlier one recorded is in sight.
	if r.judge, err = s.newJudge(ctx, run.Institution, settings); err != nil {
		return err
	}
	rows, _ := s.DB.Query(ctx, `
		SELECT e.key FROM statements s JOIN reconciliation_runs r ON r.id = s.run_id JOIN loose_ends e ON e.statement_id = s.id
		WHERE NOT s.reviewed AND r.institution_id || '' = $1
		UNION SELECT key FROM carried_over WHERE institution_id = $1
		UNION SELECT key FROM review_items WHERE status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL') AND institution_id || '' = $1 AND day IS NOT NULL`, run.Institution)
	keys, err := pgx.CollectRows(rows, pgx.RowTo[review.Key])
	if err != nil {
		return err
	}
	for some := range slices.Chunk(keys, mattersAtOnce) {
		if err := r.reviewSome(ctx, some); err != nil {
			return err
		}
	}
	if own := slices.IndexFunc(r.coverage, func(w window) bool { return w.Day == run.Day }); own >= 0 {
		// What the statement should have had, and did not settle, now needs a person.
		if _, err := s.Movements.ReviewUnknown(ctx, run.Institution, r.coverage[own].Until.Add(-r.carryOver)); err != nil {
			return err
		}
	}
	return r.finish(ctx)
}

func (s *Service) newJudge(ctx context.Context, institution id.Institution, settings ReconciliationSettings) (j judge, err error) {
	j = judge{institution: institution, carryOver: settings.CarryOver.duration()}
	if j.now, err = s.now(ctx); err != nil {
		return j, err
	}
	j.coverage, err = coverageOf(ctx, s.DB, institution)
	return j, err
}

func coverageOf(ctx context.Context, db querier, institution id.Institution) (coverage, error) {
	rows, _ := db.Query(ctx, `
		SELECT r.day, r.starts_at, s.matched_until, r.ends_at FROM reconciliation_runs r JOIN statements s ON s.id = r.matched_id
		WHERE r.institution_id = $1 ORDER BY r.day`, institution)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[window])
}

// matters returns what all statements have under some keys.
func (s *Service) matters(ctx context.Context, keys []review.Key) ([]matter, error) {
	rows, _ := s.DB.Query(ctx, `
		SELECT e.key, e.file_row, e.lines, e.reference, e.amount_minor, e.currency, e.pending, e.reversal, e.class, e.text,
		       s.id, r.day, r.ends_at, r.matched_id = s.id AS standing
		FROM loose_ends e JOIN statements s ON s.id = e.statement_id JOIN reconciliation_runs r ON r.id = s.run_id
		WHERE e.key = ANY($1) ORDER BY e.key, standing DESC, r.day, e.file_row`, keys)
	var matters []matter
	var seen sighting
	_, err := pgx.ForEachRow(rows, []any{
		&seen.key, &seen.Row, &seen.lines, &seen.Reference, &seen.Minor, &seen.Currency, &seen.Pending, &seen.Reversal, &seen.Class, &seen.Text,
		&seen.statement, &seen.Day, &seen.Ends, &seen.standing,
	}, func() error {
		if len(matters) == 0 || matters[len(matters)-1].key != seen.key {
			matters = append(matters, matter{key: seen.key})
		}
		last := &matters[len(matters)-1]
		last.sightings = append(last.sightings, seen)
		return nil
	})
	return matters, err
}

// verdicts judges matters by their requests as they are now.
func (s *Service) verdicts(ctx context.Context, j judge, matters []matter) ([]verdict, error) {
	var references []string
	for _, m := range matters {
		if m.about() == aboutRequest {
			references = append(references, m.sightings[0].Reference)
		}
	}
	requests, err := s.requests(ctx, j.institution, references)
	verdicts := make([]verdict, len(matters))
	for i, m := range matters {
		if m.about() == aboutRequest {
			verdicts[i] = j.known(m, requests[m.sightings[0].Reference])
		} else {
			verdicts[i] = j.unknown(m)
		}
	}
	return verdicts, err
}

func (r *reviewing) reviewSome(ctx context.Context, keys []review.Key) error {
	matters, err := r.matters(ctx, keys)
	if err != nil {
		return err
	}
	verdicts, err := r.verdicts(ctx, r.judge, matters)
	if err != nil {
		return err
	}
	if err := r.repair(ctx, verdicts); err != nil {
		return err
	}
	if verdicts, err = r.verdicts(ctx, r.judge, matters); err != nil {
		return err
	}
	var commands []sequencer.Command[struct{}]
	for _, v := range verdicts {
		if v.waits {
			r.waiting = append(r.waiting, v.Key)
		}
		commands = append(commands, r.record(v))
	}
	_, err = sequencer.SubmitAll(ctx, r.Sequencer, commands...)
	return err
}

// repair hands the lines to the transition function, which alone decides what they prove.
func (r *reviewing) repair(ctx context.Context, verdicts []verdict) error {
	var repairs errgroup.Group
	repairs.SetLimit(repairsAtOnce)
	for _, v := range verdicts {
		if v.evidence != nil {
			repairs.Go(func() error {
				_, err := r.Movements.Settle(ctx, v.Movement, *v.evidence)
				if err == nil && v.repairs {
					r.Nudge(ctx, v.Movement)
				}
				return err
			})
		}
	}
	return repairs.Wait()
}

// record holds only if nothing that the verdict rests on has changed by the time of its commit.
func (r *reviewing) record(v verdict) sequencer.Command[struct{}] {
	newID := id.NewReview()
	return func(b *sequencer.Batch) (decision sequencer.Decision[struct{}], _ error) {
		generation, _ := sequencer.Use[generations](b).rows.Get(b, r.institution)
		m, _ := movement.Get(b, v.Movement)
		if v.undecided {
			decision = review.Withdraw(b, v.Key)
		} else {
			decision = review.Record(b, v.Finding, newID)
		}
		if generation != r.generation || (m.ID != "" && m.AttemptWith(v.Reference).Booked() != v.Ledger) {
			return sequencer.Decision[struct{}]{}, errOvertaken
		}
		return decision, nil
	}
}

// finish notes that this generation is judged, unless there is a newer one.
func (r *reviewing) finish(ctx context.Context) error {
	return pgx.BeginFunc(ctx, r.DB, func(tx pgx.Tx) error {
		current, err := tx.Exec(ctx, `SELECT FROM reconciliation_settings WHERE institution_id = $1 AND generation = $2 FOR NO KEY UPDATE`, r.institution, r.generation)
		if err != nil || current.RowsAffected() == 0 {
			return cmp.Or(err, errOvertaken)
		}
		queries := &pgx.Batch{}
		queries.Queue(`DELETE FROM carried_over WHERE institution_id = $1`, r.institution)
		queries.Queue(`INSERT INTO carried_over SELECT $1, unnest($2::text[])`, r.institution, r.waiting)
		queries.Queue(`UPDATE statements s SET reviewed = true WHERE NOT reviewed AND (SELECT institution_id FROM reconciliation_runs WHERE id = s.run_id) = $1`, r.institution)
		return tx.SendBatch(ctx, queries).Close()
	})
}

type generations struct {
	rows sequencer.Rows[id.Institution, int64]
}

func (g *generations) Load(queries *pgx.Batch) {
	if institutions := g.rows.Pending(); len(institutions) > 0 {
		queries.Queue(`SELECT institution_id, generation FROM reconciliation_settings WHERE institution_id = ANY($1)`, institutions).
			Query(database.EachRow(func(row pgx.CollectableRow) error {
				var institution id.Institution
				var generation int64
				err := row.Scan(&institution, &generation)
				g.rows.Put(institution, generation)
				return err
			}))
	}
}

func (*generations) Write(*pgx.Batch) {}
