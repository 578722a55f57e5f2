// Package rulebook gives each kind of movement its rules.
package rulebook

import (
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/payout"
	"github.com/tallyline/tallyline/internal/refund"
	"github.com/tallyline/tallyline/internal/repayment"
	"github.com/tallyline/tallyline/internal/transfer"
)

// New returns the rules. Their settings matter only where movements change.
func New(payments payment.Rules, transfers transfer.Rules) movement.Rulebook {
	return movement.Rulebook{
		movement.Payment: payments, movement.Transfer: transfers,
		movement.Refund: refund.Rules{}, movement.Payout: payout.Rules{}, movement.Repayment: repayment.Rules{},
	}
}
