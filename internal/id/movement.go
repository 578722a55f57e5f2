package id

import "regexp"

var movementShape = regexp.MustCompile(`^(pi|re|tr|po|rp|ib)_[0-9a-z]{26}$`)

// IsMovement reports whether a text has the shape of a movement's id.
func IsMovement(text string) bool {
	return movementShape.MatchString(text)
}
