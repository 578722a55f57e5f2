package sequencer

import "context"

// SubmitTogether runs commands as one batch, in order, on an idle sequencer.
func SubmitTogether(ctx context.Context, s *Sequencer, commands ...Command[struct{}]) []error {
	requests := make([]*request, len(commands))
	for i, command := range commands {
		requests[i] = newRequest(ctx, command, new(struct{}))
	}
	s.process(ctx, append([]*request{}, requests...))
	answers := make([]error, len(requests))
	for i, r := range requests {
		answers[i] = <-r.done
	}
	return answers
}
