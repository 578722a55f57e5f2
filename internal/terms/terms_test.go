package terms_test

import (
	"fmt"
	"testing"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/terms"
	"github.com/tallyline/tallyline/test/check"
)

func TestFee(t *testing.T) {
	for _, c := range []struct {
		amount      money.Minor
		basisPoints int64
		fixed, fee  money.Minor
	}{
		{12_900, 0, 0, 0},
		{12_900, 250, 100, 423}, // 322.5 rounds up.
		{12_899, 250, 100, 422}, // 322.475 rounds down.
		{19, 250, 0, 0},
		{20, 250, 0, 1},
		{50, 250, 100, 50}, // Never more than the payment.
		{money.MaxMovement, 9_999, 0, 999_899_999_999},
		{money.MaxMovement, 10_000, money.MaxMovement, money.MaxMovement},
	} {
		check.Equal(t, fmt.Sprintf("%+v", c), terms.Terms{FeeBasisPoints: c.basisPoints, FeeFixed: c.fixed}.Fee(c.amount), c.fee)
	}
}
