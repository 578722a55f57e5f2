package rest

import (
	"github.com/danielgtaylor/huma/v2"
)

const takesFile = "takes a file"

// uploading marks a route whose body is a file of any size, which its handler reads from call.file.
func uploading(op huma.Operation) huma.Operation {
	op.Metadata = map[string]any{takesFile: true}
	op.Description = "The body is the file itself: camt.053, CSV or xlsx."
	return op
}
