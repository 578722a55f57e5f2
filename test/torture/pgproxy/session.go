package pgproxy

import (
	"bufio"
	"bytes"
	"net"
	"strings"
	"sync"
)

// The types of message that matter here.
const (
	parse           = 'P'
	bind            = 'B'
	commandComplete = 'C'
	errorResponse   = 'E'
	// midPipeline are those after which a client sends more without waiting: parse, bind, describe, execute, close.
	midPipeline = "PBDEC"
	headerBytes = 5
)

// terminatedByPeer is the error field of a backend that pg_terminate_backend has ended.
const terminatedByPeer = "C57P01\x00"

// session is one connection of the sequencer.
type session struct {
	client, server net.Conn
	committed      chan struct{}
	ended          chan struct{}
	// evicted may be read once ended is closed.
	evicted bool

	mu sync.Mutex
	// While holding is set, the server's answers pile up in held.
	holding bool
	held    []byte
}

func newSession(client, server net.Conn) *session {
	return &session{client: client, server: server, committed: make(chan struct{}, 1), ended: make(chan struct{})}
}

// relay forwards one whole pipeline at a time, and offers those that commit to whoever lies in wait.
func (s *session) relay(requests *bufio.Reader, ambushes <-chan ambush) {
	go s.relayAnswers()
	prepared := map[string]string{}
	for pipeline := (&Commit{session: s}); ; {
		frame, err := readFrame(requests, 1)
		if err != nil {
			return
		}
		switch fields := bytes.SplitN(frame[headerBytes:], []byte{0}, 3); frame[0] {
		case parse:
			prepared[string(fields[0])] = string(fields[1])
		case bind:
			pipeline.statements = append(pipeline.statements, statement{prepared[string(fields[1])], fields[2], len(pipeline.wire)})
		}
		pipeline.wire = append(pipeline.wire, frame...)
		if strings.IndexByte(midPipeline, frame[0]) >= 0 {
			continue
		}
		if pipeline.commitsWrites() {
			s.offer(pipeline, ambushes)
		}
		if _, err := s.server.Write(pipeline.wire); err != nil {
			return
		}
		pipeline = &Commit{session: s}
	}
}

func (s *session) offer(commit *Commit, ambushes <-chan ambush) {
	select {
	case a := <-ambushes:
		if !a.wanted(commit) {
			a.caught <- nil
			return
		}
		select {
		case <-s.committed: // That was an earlier one.
		default:
		}
		commit.done = make(chan struct{})
		s.pass(nil, func() { s.holding = true })
		a.caught <- commit
		<-commit.done
		s.pass(nil, func() { s.holding = false })
	default:
	}
}

func (s *session) relayAnswers() {
	defer s.client.Close()
	defer close(s.ended)
	var answers []byte
	for from := bufio.NewReader(s.server); ; {
		frame, err := readFrame(from, 1)
		if err != nil {
			return
		}
		s.evicted = s.evicted || (frame[0] == errorResponse && bytes.Contains(frame, []byte(terminatedByPeer)))
		if frame[0] == commandComplete && string(frame[headerBytes:]) == "COMMIT\x00" {
			select {
			case s.committed <- struct{}{}:
			default:
			}
		}
		if answers = append(answers, frame...); from.Buffered() == 0 {
			s.pass(answers, func() {})
			answers = answers[:0]
		}
	}
}

// pass makes a change under the lock, and then sends the client all that is not to be held.
func (s *session) pass(answers []byte, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.held = append(s.held, answers...); !s.holding && len(s.held) > 0 {
		_, _ = s.client.Write(s.held) // The reader of a client that has gone ends the session.
		s.held = s.held[:0]
	}
}
