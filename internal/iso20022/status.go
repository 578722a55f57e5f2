package iso20022

import (
	"cmp"
	"encoding/hex"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
)

// Status is a code from ISO's external list of transaction statuses.
type Status string

// The statuses, in the order in which a transaction passes them. Only a group is ever Partly.
const (
	Received  Status = "RCVD"
	Validated Status = "ACTC"
	Pending   Status = "PDNG"
	Posted    Status = "ACSP"
	Settled   Status = "ACCC"
	Rejected  Status = "RJCT"
	Partly    Status = "PART"
)

// Final reports whether no other status can follow.
func (s Status) Final() bool {
	return s == Settled || s == Rejected
}

// Outcome is where one transaction stands.
type Outcome struct {
	Original
	Status     Status
	Rejection  *Rejection
	AcceptedAt time.Time
	// Day is set once it is posted.
	Day calendar.Day
}

// Report is a pacs.002: the answer to one message.
type Report struct {
	// Message and Type are of the message that it answers.
	Message string
	Type    Type
	// Rejection refuses the message as a whole. It then has no Outcomes.
	Rejection *Rejection
	Outcomes  []Outcome
	// Rest, if any, has further outcomes, which are read as they are written. RestStatuses has each of their statuses.
	Rest         iter.Seq2[Outcome, error]
	RestStatuses []Status
	// Partial says that the message may have other transactions than these.
	Partial bool
}

// Status sums the outcomes up.
func (r Report) Status() Status {
	if r.Rejection != nil {
		return Rejected
	}
	statuses := slices.Clone(r.RestStatuses)
	for _, o := range r.Outcomes {
		if !slices.Contains(statuses, o.Status) {
			statuses = append(statuses, o.Status)
		}
	}
	switch {
	case len(statuses) == 0:
		return Received
	case len(statuses) == 1:
		return statuses[0]
	case slices.ContainsFunc(statuses, func(s Status) bool { return !s.Final() }):
		return Pending
	}
	return Partly
}

// Write writes the report as a pacs.002.001.10. After an error the output is no Document.
func (r Report) Write(out io.Writer, at time.Time) (failure error) {
	return cmp.Or(write(stopAtFailure{out, &failure}, "pacs.002.001.10", "FIToFIPmtStsRpt", func(w writer) {
		w.groupHeader(at)
		w.in("OrgnlGrpInfAndSts", func() {
			w.originalMessage(r.Message, r.Type)
			if !r.Partial || r.Rejection != nil {
				w.id("GrpSts", string(r.Status()))
			}
			w.rejection(r.Rejection)
		})
		for _, o := range r.Outcomes {
			w.in("TxInfAndSts", func() { w.outcome(o, r.Message) })
		}
		if r.Rest == nil {
			return
		}
		for o, err := range r.Rest {
			if failure = cmp.Or(failure, err); failure != nil {
				return
			}
			w.in("TxInfAndSts", func() { w.outcome(o, r.Message) })
		}
	}), failure)
}

func (w writer) originalMessage(message string, t Type) {
	w.id("OrgnlMsgId", cmp.Or(message, NotProvided))
	w.id("OrgnlMsgNmId", cmp.Or(string(t), NotProvided))
}

func (w writer) outcome(o Outcome, answered string) {
	if o.Message != "" && o.Message != answered {
		w.in("OrgnlGrpInf", func() { w.originalMessage(o.Message, o.Type) })
	}
	w.id("OrgnlInstrId", o.Instruction)
	w.id("OrgnlEndToEndId", o.EndToEnd)
	w.id("OrgnlTxId", o.Transaction)
	w.text("OrgnlUETR", o.UETR, uetrRunes)
	w.id("TxSts", string(o.Status))
	w.rejection(o.Rejection)
	w.time("AccptncDtTm", o.AcceptedAt)
	w.id("FctvIntrBkSttlmDt/Dt", string(o.Day))
	w.id("ClrSysRef", o.ClearingRef)
}

const (
	uetrRunes        = 36
	informationRunes = 105
)

func (w writer) rejection(r *Rejection) {
	if r != nil {
		w.in("StsRsnInf", func() {
			w.id("Rsn/Cd", string(r.Reason))
			for line := range slices.Chunk([]rune(r.Detail), informationRunes) {
				w.text("AddtlInf", string(line), informationRunes)
			}
		})
	}
}

// WriteUnreadable writes an admi.002.001.01. The message has no id that we could read, so it refers to the
// start of its SHA-256, if we have that.
func WriteUnreadable(out io.Writer, digest []byte, r *Rejection, at time.Time) error {
	return write(out, "admi.002.001.01", "admi.002.001.01", func(w writer) {
		w.text("RltdRef/Ref", cmp.Or(hex.EncodeToString(digest), NotProvided), 32)
		w.in("Rsn", func() {
			w.id("RjctgPtyRsn", string(r.Reason))
			w.time("RjctnDtTm", at)
			w.text("RsnDesc", r.Detail, 350)
		})
	})
}
