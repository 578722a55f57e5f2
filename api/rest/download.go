package rest

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"

	"github.com/tallyline/tallyline/api/web"
)

// download streams a file. Call it once nothing can be refused any more.
func (s *server) download(contentType, name string, write func(context.Context, io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(out huma.Context) { web.Download(humagin.Unwrap(out), s.Log, contentType, name, write) }}
}

// stored is download for a file that is in memory. It passes the error of reading it through.
func (s *server) stored(contentType, name string, content []byte, err error) (*huma.StreamResponse, error) {
	return s.download(contentType, name, func(_ context.Context, out io.Writer) error {
		_, err := out.Write(content)
		return err
	}), err
}
