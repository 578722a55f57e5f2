package movement

import (
	"unicode/utf8"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	maxMetadataKeys        = 50
	maxMetadataKeyLength   = 40
	maxMetadataValueLength = 500
)

// ValidateAmount refuses what no movement can carry.
func ValidateAmount(amount money.Amount) error {
	if amount.Minor < 1 || amount.Minor > money.MaxMovement {
		return refusal.Invalid("amount_minor", "must be from 1 to %d", money.MaxMovement)
	}
	if !amount.Currency.Known() {
		return refusal.Invalid("currency", "must be an ISO 4217 code in capitals, such as KRW or USD")
	}
	return nil
}

// Validate refuses metadata beyond the limits.
func (m Metadata) Validate() error {
	if len(m) > maxMetadataKeys {
		return refusal.Invalid("metadata", "may have %d keys at most", maxMetadataKeys)
	}
	for key, value := range m {
		if key == "" || utf8.RuneCountInString(key) > maxMetadataKeyLength {
			return refusal.Invalid("metadata", "keys must have 1 to %d characters", maxMetadataKeyLength)
		}
		if utf8.RuneCountInString(value) > maxMetadataValueLength {
			return refusal.Invalid("metadata."+key, "may have %d characters at most", maxMetadataValueLength)
		}
	}
	return nil
}
