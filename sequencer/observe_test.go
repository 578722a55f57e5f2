package sequencer_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

type unwritable struct{}

func (*unwritable) Load(*pgx.Batch)          {}
func (*unwritable) Write(queries *pgx.Batch) { queries.Queue(`SELECT 1 / 0`) }

func TestObserversHearOfWhatCommitsOnceAndOfNothingElse(t *testing.T) {
	t.Parallel()
	seq := pgtest.Sequencer(t, pgtest.New(t))
	var heard []int
	var counted int
	seq.OnCommit(func(commands int, _ time.Duration) { counted += commands })
	commands := make([]sequencer.Command[int], 5)
	for i := range commands {
		commands[i] = func(b *sequencer.Batch) (sequencer.Decision[int], error) {
			return sequencer.Decision[int]{Change: func() {
				b.AfterCommit(func() { heard = append(heard, i) })
				if i == len(commands)-1 { // It breaks each batch that it is in, so its neighbours are decided again.
					sequencer.Use[unwritable](b)
				}
			}}, nil
		}
	}
	_, err := sequencer.SubmitAll(t.Context(), seq, commands...)
	check.Equal(t, "the last command failed", err != nil, true)
	check.Equal(t, "heard of", fmt.Sprint(heard), "[0 1 2 3]")
	check.Equal(t, "commands counted", counted, 4)
}
