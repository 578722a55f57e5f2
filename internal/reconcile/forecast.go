package reconcile

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/review"
)

const maxForecastFindings = 1000

// Forecast is what importing a file would find.
type Forecast struct {
	Matched     int                           `json:"matched_lines"`
	Repairs     []id.Movement                 `json:"repairs" nullable:"false" doc:"The movements in doubt that it would settle."`
	CarriedOver int                           `json:"carried_over"`
	Differences map[movement.ReviewReason]int `json:"differences"`
	Findings    []review.Finding              `json:"findings" nullable:"false" doc:"The first 1,000 differences and bookings by rule."`
	Proofs      []Proof                       `json:"proofs" nullable:"false"`
}

// forecast matches and judges as a run does, with this statement in the place of its day's.
func (s *Service) forecast(ctx context.Context, run Run, st Statement, file io.ReaderAt, settings ReconciliationSettings) (*Forecast, error) {
	m, err := s.match(ctx, run, st, file, settings)
	if err != nil {
		return nil, err
	}
	j, err := s.newJudge(ctx, run.Institution, settings)
	if err != nil {
		return nil, err
	}
	own := window{run.Day, run.StartsAt, m.until, run.EndsAt}
	j.coverage = append(slices.DeleteFunc(j.coverage, func(w window) bool { return w.Day == run.Day }), own)
	slices.SortFunc(j.coverage, func(a, b window) int { return cmp.Compare(a.Day, b.Day) })
	seen := map[review.Key][]sighting{}
	for _, end := range m.ends {
		seen[end.key] = append(seen[end.key], sighting{looseEnd: end, window: own, standing: true})
	}

	f := &Forecast{Matched: m.matched, Repairs: []id.Movement{}, Differences: map[movement.ReviewReason]int{}, Findings: []review.Finding{}, Proofs: m.sortedProofs()}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(seen)), mattersAtOnce) {
		stored, err := s.matters(ctx, keys)
		if err != nil {
			return nil, err
		}
		for _, other := range stored {
			seen[other.key] = append(seen[other.key], slices.DeleteFunc(other.sightings, func(s sighting) bool { return s.Day == run.Day })...)
		}
		matters := make([]matter, len(keys))
		for i, key := range keys {
			matters[i] = matter{key, seen[key]}
		}
		verdicts, err := s.verdicts(ctx, j, matters)
		if err != nil {
			return nil, err
		}
		for _, v := range verdicts {
			f.count(v)
		}
	}
	return f, s.concludeProofs(ctx, run, f.Proofs)
}

func (f *Forecast) count(v verdict) {
	switch {
	case v.repairs:
		f.Repairs = append(f.Repairs, v.Movement)
	case v.undecided:
		f.CarriedOver++
	case v.Reason != "":
		if v.BookTo == "" {
			f.Differences[v.Reason]++
		}
		if len(f.Findings) < maxForecastFindings {
			f.Findings = append(f.Findings, v.Finding)
		}
	}
}
