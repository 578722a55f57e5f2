// Package pgproxy stands between one serve process and PostgreSQL, and reads the sequencer's side of the wire.
// It can hold a commit up, so that a fault lands on an exact spot with no hook in the product.
package pgproxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
)

// The sequencer names its connection in the start-up message.
const sequencerName = "tallyline sequencer"

// Proxy forwards connections to one server. It does not speak TLS.
type Proxy struct {
	listener net.Listener
	server   string
	ambushes chan ambush
}

type ambush struct {
	wanted func(*Commit) bool
	caught chan<- *Commit
}

// Start listens on a free loopback port, until Close.
func Start(ctx context.Context, server string) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, server: server, ambushes: make(chan ambush)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(context.WithoutCancel(ctx), client)
		}
	}()
	return p, nil
}

// Address is where clients connect.
func (p *Proxy) Address() string {
	return p.listener.Addr().String()
}

// Close stops listening. Open connections end with either of their sides.
func (p *Proxy) Close() error {
	return p.listener.Close()
}

// Catch holds up the next commit that is wanted, before any of its writes has reached the server.
// The caller must end it with Release or Cut.
func (p *Proxy) Catch(ctx context.Context, wanted func(*Commit) bool) (*Commit, error) {
	for {
		caught := make(chan *Commit, 1)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case p.ambushes <- ambush{wanted, caught}:
		}
		if commit := <-caught; commit != nil {
			return commit, nil
		}
	}
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	requests := bufio.NewReader(client)
	startup, err := readFrame(requests, 0)
	if err != nil {
		return
	}
	if _, err := server.Write(startup); err != nil {
		return
	}
	if bytes.Contains(startup, []byte(sequencerName)) {
		newSession(client, server).relay(requests, p.ambushes)
		return
	}
	// An error only means that a side has gone, which closing tells the other.
	go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
	_, _ = io.Copy(server, requests)
}

// readFrame returns a whole message. Its length follows one byte of type, or none in the start-up message.
func readFrame(from *bufio.Reader, typeBytes int) ([]byte, error) {
	header, err := from.Peek(typeBytes + 4)
	if err != nil {
		return nil, err
	}
	frame := make([]byte, typeBytes+int(binary.BigEndian.Uint32(header[typeBytes:])))
	_, err = io.ReadFull(from, frame)
	return frame, err
}
