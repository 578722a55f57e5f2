package pgproxy

import (
	"context"
	"strings"
)

// Commit is a batch's last pipeline: its writes, and then COMMIT. Its sender holds the journal's head lock.
type Commit struct {
	session    *session
	statements []statement
	// wire is what has not been sent yet.
	wire []byte
	done chan struct{}
}

type statement struct {
	sql       string
	arguments []byte
	offset    int
}

func (c *Commit) commitsWrites() bool {
	return len(c.statements) > 1 && c.statements[len(c.statements)-1].sql == "COMMIT"
}

// Arguments returns those of the first statement that contains sql, as they are on the wire.
func (c *Commit) Arguments(sql string) []byte {
	for _, s := range c.statements {
		if strings.Contains(s.sql, sql) {
			return s.arguments
		}
	}
	return nil
}

// SendWrites sends all but the COMMIT. That leaves the server in the middle of a pipeline, where none of its timeouts applies.
func (c *Commit) SendWrites() bool {
	return c.send(c.statements[len(c.statements)-1].offset)
}

// SendAll reports whether the server has committed. The client does not hear of it before Release.
func (c *Commit) SendAll(ctx context.Context) bool {
	if !c.send(len(c.wire)) {
		return false
	}
	select {
	case <-c.session.committed:
		return true
	case <-c.session.ended:
	case <-ctx.Done():
	}
	return false
}

func (c *Commit) send(bytes int) bool {
	_, err := c.session.server.Write(c.wire[:bytes])
	c.wire = c.wire[bytes:]
	return err == nil
}

// AwaitEviction reports whether another session has ended this one.
func (c *Commit) AwaitEviction(ctx context.Context) bool {
	select {
	case <-c.session.ended:
		return c.session.evicted
	case <-ctx.Done():
		return false
	}
}

// Release lets the connection go on.
func (c *Commit) Release() {
	close(c.done)
}

// Cut closes the connection on both sides.
func (c *Commit) Cut() {
	_, _ = c.session.client.Close(), c.session.server.Close() // Either may be closed already.
	c.Release()
}
