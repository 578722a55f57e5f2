package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/id"
)

type bankWebhook struct {
	Institution id.Institution `path:"institution"`
	RawBody     []byte         `contentType:"application/json"`
}

func (s *server) bankRoutes() {
	route(s, anyone, huma.Operation{
		Method: http.MethodPost, Path: "/v1/bank-webhooks/{institution}", Summary: "Report on a request",
		Description:      "For banks. The Standard Webhooks signature is the credential. The answer comes once the report is stored.",
		SkipValidateBody: true, // The signature is checked first, on the raw bytes.
	}, func(ctx context.Context, c call, in *bankWebhook) (*none, error) {
		bank, err := s.Banks.Bank(ctx, in.Institution)
		if err != nil {
			return nil, err
		}
		notice, err := bank.ReadWebhook(c.header, in.RawBody)
		if err != nil {
			return nil, err
		}
		if notice.RevokedConsent != "" {
			return &none{}, s.Links.RevokedAtBank(ctx, bank.ID, notice.RevokedConsent)
		}
		movementID, err := s.Movements.FindByReference(ctx, bank.ID, notice.Evidence.Reference)
		if err != nil {
			return nil, err
		}
		if _, err := s.Movements.Settle(ctx, movementID, notice.Evidence); err != nil {
			return nil, err
		}
		s.Launcher.Nudge(ctx, movementID)
		return &none{}, nil
	})
}
