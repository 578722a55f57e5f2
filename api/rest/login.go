package rest

import (
	"context"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/secret"
)

// Login is a username and a password.
type Login struct {
	Username string      `json:"username" maxLength:"256"`
	Password secret.Text `json:"password" maxLength:"256"`
}

// OneTimeCode is from an authenticator app, or a recovery code.
type OneTimeCode struct {
	Code secret.Text `json:"code" maxLength:"64"`
}

// RecoveryCodes each stand in once for a code from the authenticator.
type RecoveryCodes struct {
	Codes []secret.Text `json:"recovery_codes" nullable:"false"`
}

func (s *server) loginRoutes() {
	route(s, anyone, post("/v1/auth/login", "Log in"), func(ctx context.Context, c call, in *body[Login]) (*reply[auth.Token], error) {
		if err := s.Gate.AdmitStranger(c.actor.Address); err != nil {
			return nil, err
		}
		caller, err := s.Directory.Login(ctx, c.actor, in.Body.Username, in.Body.Password)
		if err != nil {
			return nil, err
		}
		return answer(s.Directory.Issue(caller, auth.ForAPI))
	})

	route(s, auth.Only(auth.Kinds...), get("/v1/auth/me", "Get the caller"), func(_ context.Context, c call, _ *none) (*reply[auth.Principal], error) {
		return answer(c.caller, nil)
	})

	begin := create("/v1/authenticator", "Begin enrolling an authenticator")
	begin.Description = "To replace one, send a code from it, or a recovery code."
	route(s, auth.Only(auth.Payer), begin, func(ctx context.Context, c call, in *body[*OneTimeCode]) (*reply[auth.Enrolment], error) {
		return answer(s.Directory.BeginEnrolment(ctx, c.actor, c.caller, orZero(in.Body).Code))
	})

	route(s, auth.Only(auth.Payer), post("/v1/authenticator/confirm", "Finish enrolling an authenticator"),
		func(ctx context.Context, c call, in *body[OneTimeCode]) (*reply[RecoveryCodes], error) {
			codes, err := s.Approvals.FinishEnrolment(ctx, c.actor, c.caller, in.Body.Code)
			return answer(RecoveryCodes{codes}, err)
		})
}
