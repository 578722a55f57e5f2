package participant_test

import (
	"fmt"
	"testing"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/test/check"
)

func TestAnAgentIsFoundByAnyIdentifierButNeverByContradictingOnes(t *testing.T) {
	directory := participant.NewDirectory([]participant.Participant{
		{ID: "head", BIC: "AAAAKRSEXXX", MemberID: "004", ClearingSystem: "KRBOK"}, {ID: "branch", BIC: "AAAAKRSEBUS"}, {ID: "plain", MemberID: "020"},
	})
	for agent, want := range map[iso20022.Agent]string{
		{BIC: "AAAAKRSE"}: "head", {BIC: "AAAAKRSEXXX"}: "head", {BIC: "AAAAKRSE123"}: "head", {BIC: "AAAAKRSEBUS"}: "branch",
		{Member: "004"}: "head", {System: "KRBOK", Member: "004"}: "head", {System: "USABA", Member: "004"}: "", {Member: "branch"}: "branch",
		{BIC: "AAAAKRSE", Member: "999"}: "head", {BIC: "ZZZZKRSE", Member: "020"}: "plain", {BIC: "ZZZZKRSE"}: "",
		{BIC: "AAAAKRSE", Member: "020"}: "contradiction", {BIC: "ZZZZDEFF", Member: "004"}: "contradiction",
	} {
		found, consistent := directory.Find(&agent)
		if !consistent {
			found.ID = "contradiction"
		}
		check.Equal(t, fmt.Sprintf("%#v", agent), string(found.ID), want)
	}
}
