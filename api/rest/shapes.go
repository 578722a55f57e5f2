package rest

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/page"
)

func get(path, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, Summary: summary}
}

func post(path, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, Summary: summary}
}

func create(path, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, Summary: summary, DefaultStatus: http.StatusCreated}
}

// none is a request or a response that has nothing in it.
type none struct{}

// Empty is a body with no fields, which may be left out.
type Empty struct{}

// one is a request about one object.
type one[ID ~string] struct {
	ID ID `path:"id"`
}

// pageOf is a request for a list that belongs to one object.
type pageOf[ID ~string] struct {
	ID ID `path:"id"`
	page.Request
}

// body is a request that has only a body. If that is a pointer, it may be left out.
type body[Body any] struct {
	Body Body
}

// action is a request to do something to one object. Its body may be left out.
type action[ID ~string, Body any] struct {
	ID   ID `path:"id"`
	Body *Body
}

func orZero[Body any](optional *Body) (value Body) {
	if optional != nil {
		value = *optional
	}
	return value
}

// reply is a response that has only a body.
type reply[Body any] struct {
	Body Body
}

func answer[Body any](value Body, err error) (*reply[Body], error) {
	return &reply[Body]{value}, err
}
