package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// Seq is a position in the journal. The first posting is 1, and there are no gaps.
type Seq int64

// Head is the end of the journal. An empty journal's hash is 32 zero bytes.
type Head struct {
	Seq  Seq
	Hash []byte
}

// entry is one line of a posting. It stores the balance after it, so that history checks itself.
type entry struct {
	account Account
	change  Balance
	after   Balance
}

// record is a posting as the journal stores it.
type record struct {
	seq      Seq
	key      Key
	releases Key
	reverses Key
	at       time.Time
	entries  []entry
	hash     []byte
}

// posting recovers the request that made the record.
func (r *record) posting() Posting {
	p := Posting{Key: r.key, Releases: r.releases, Reverses: r.reverses}
	for _, e := range r.entries {
		if e.change.Posted != 0 {
			p.Legs = append(p.Legs, Leg{e.account, e.change.Posted})
		}
		if e.change.Held > 0 {
			p.Hold = Leg{e.account, e.change.Held}
		}
	}
	return p
}

// chain hashes every field of the record onto the hash before it. docs/ledger.md gives the layout;
// stored journals depend on it.
func (r *record) chain(previous []byte) []byte {
	buffer := append(make([]byte, 0, 512), previous...)
	number := func(n int64) { buffer = binary.BigEndian.AppendUint64(buffer, uint64(n)) } //nolint:gosec // Two's complement is the format.
	text := func(s string) {
		number(int64(len(s)))
		buffer = append(buffer, s...)
	}
	number(int64(r.seq))
	number(r.at.UnixMicro())
	text(string(r.key))
	text(string(r.releases))
	text(string(r.reverses))
	for _, e := range r.entries {
		text(e.account.String())
		number(int64(e.change.Posted))
		number(int64(e.change.Held))
		number(int64(e.after.Posted))
		number(int64(e.after.Held))
	}
	hash := sha256.Sum256(buffer)
	return hash[:]
}
