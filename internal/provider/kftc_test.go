package provider_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/test/check"
)

func TestKFTCCodesThatLeaveDoubtDecideNothing(t *testing.T) {
	for body, want := range map[string]struct{ reply, query movement.Outcome }{
		`{"rsp_code":"A0002","bank_rsp_code":"453"}`:                {movement.Declined, movement.NoAnswer},
		`{"rsp_code":"A0000","res_list":[{"bank_rsp_code":"453"}]}`: {movement.Declined, movement.Declined},
		`{"rsp_code":"A9999","res_list":[{"bank_rsp_code":"453"}]}`: {movement.NoAnswer, movement.NoAnswer},
		`{"rsp_code":"A0007","bank_rsp_code":"453"}`:                {movement.NoAnswer, movement.NoAnswer},
		`{"rsp_code":"A0000","res_list":[{"bank_rsp_code":"000"}]}`: {movement.NoAnswer, movement.NoAnswer},
		`{"rsp_code":"A0112"}`:                                      {movement.Declined, movement.NoAnswer},
		`{"rsp_code":"A0112","bank_rsp_code":"803"}`:                {movement.NoAnswer, movement.NoAnswer},
		`{"rsp_code":"O0003","bank_rsp_code":"822"}`:                {movement.NoAnswer, movement.NoAnswer},
		`{"rsp_code":"A0310"}`:                                      {movement.NoAnswer, movement.NoRecord},
	} {
		mux := http.NewServeMux()
		mux.Handle("/oauth/2.0/token", answering(200, `{"access_token":"token","expires_in":3600}`))
		mux.Handle("/", answering(200, body))
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		centre := provider.NewBank(provider.Institution{
			Protocol: provider.KFTC, BaseURL: server.URL, Settings: provider.DefaultSettings(provider.KFTC),
			Secrets: provider.Secrets{KFTC: provider.KFTCContract{Code: bank.KFTCCode, Account: bank.KFTCAccount}},
		})
		check.Equal(t, "reply "+body, centre.Send(t.Context(), attempt, provider.Party{}).Outcome, want.reply)
		check.Equal(t, "query "+body, centre.Query(t.Context(), attempt).Outcome, want.query)
	}
}
