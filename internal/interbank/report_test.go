package interbank

import (
	"bytes"
	"context"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func written(t *testing.T, report Report) (parsed client.Pacs002) {
	t.Helper()
	var document bytes.Buffer
	check.NoError(t, report.Write(t.Context(), &document))
	check.NoError(t, xml.Unmarshal(document.Bytes(), &parsed))
	return parsed
}

func outcomeOf(transactionID string) iso20022.Outcome {
	return iso20022.Outcome{ClearingRef: transactionID}
}

func TestAReportOfSeveralPagesHasEachTransactionInItsPlace(t *testing.T) {
	const count = 2*reportPage + 1
	s := newService(t, pgtest.New(t))
	s.addBanks(t, 1, "a", "b")
	transfers := make([]client.Transfer, count)
	for i := range transfers {
		transfers[i] = client.NewTransfer("a", "b", 1)
	}
	// The one that has the funds is repeated at the start of the second page.
	paid, err := s.finish(t.Context(), s.send(t, transfers[reportPage]).Outcomes[0])
	check.NoError(t, err)
	fates := slices.Repeat([]string{"AM04"}, count)
	fates[reportPage] = "ACCC"

	answer := s.receive(t, "a", client.Pacs008("large", transfers...))
	check.Equal(t, "outcomes in memory", len(answer.Outcomes), reportPage)
	report := written(t, answer.Report)
	check.Equal(t, "the group", report.Status, "PART")
	check.Equal(t, "the fates are in order", report.Fates() == strings.Join(fates, " "), true)
	check.Equal(t, "the repeated one", report.Transactions[reportPage].ID, string(paid.ID))

	asked := s.receive(t, "a", pacs028(group("large", "pacs.008.001.08")))
	check.Equal(t, "a status request's outcomes in memory", len(asked.Outcomes), 0)
	check.Equal(t, "it gets the same", slices.Equal(written(t, asked.Report).Transactions, report.Transactions), true)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var half bytes.Buffer
	check.Equal(t, "a page that cannot be read", answer.Write(ended, &half) != nil, true)
	check.Equal(t, "what was written is a Document", xml.Unmarshal(half.Bytes(), &report) == nil, false)
}

func TestAnOriginalOfSeveralPiecesComesBackWhole(t *testing.T) {
	s := newService(t, pgtest.New(t))
	s.addBanks(t, 1, "a")
	for _, size := range []int{1, originalPiece, originalPiece + 1} {
		file := bytes.Repeat([]byte("not XML"), size/7+1)[:size]
		answer, err := s.Receive(t.Context(), audit.Actor{ID: "a"}, file)
		check.NoError(t, err)
		var back bytes.Buffer
		check.NoError(t, s.Original(answer.Record)(t.Context(), &back))
		check.Equal(t, "the same bytes", bytes.Equal(back.Bytes(), file), true)
	}
}
