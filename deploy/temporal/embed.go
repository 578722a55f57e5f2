// Package temporal gives the sandbox what a deployment applies to Temporal's databases.
package temporal

import _ "embed" // For the script.

// VisibilityIndexes is the script that makes a workflow's visibility row cheap to write.
//
//go:embed visibility.sql
var VisibilityIndexes string
