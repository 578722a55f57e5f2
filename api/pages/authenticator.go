package pages

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image/png"
	"net/http"

	"github.com/pquerna/otp"

	"github.com/tallyline/tallyline/internal/secret"
)

const qrPixels = 220

type enrolmentPage struct {
	Secret string
	QR     template.URL
}

func (s *site) beginEnrolment(v *visit) error {
	enrolment, err := s.Directory.BeginEnrolment(v.Ctx, v.Actor, v.Payer, secret.Text(v.Field("code")))
	if err != nil {
		return err
	}
	key, err := otp.NewKeyFromURL(string(enrolment.URL))
	if err != nil {
		return err
	}
	image, err := key.Image(qrPixels, qrPixels)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, image); err != nil {
		return err
	}
	qr := template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes())) //nolint:gosec // It is our own image.
	return show(v, http.StatusOK, "enrol", enrolmentPage{Secret: key.Secret(), QR: qr})
}

func (s *site) finishEnrolment(v *visit) error {
	codes, err := s.Approvals.FinishEnrolment(v.Ctx, v.Actor, v.Payer, secret.Text(v.Field("code")))
	if err != nil {
		return show(v, s.explain(v, err), "enrol", enrolmentPage{})
	}
	shown := make([]string, len(codes))
	for i, code := range codes {
		shown[i] = string(code)
	}
	return show(v, http.StatusOK, "recovery", shown)
}
