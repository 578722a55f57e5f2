package iso20022

import (
	"errors"
	"sync"

	xsdvalidate "github.com/terminalstatic/go-xsd-validate"
)

// This file alone knows the binding to libxml2.

var initLibxml2 = sync.OnceValue(xsdvalidate.Init)

// schema is a compiled XSD. It is safe for concurrent use, and lasts as long as the process.
type schema struct {
	handler *xsdvalidate.XsdHandler
}

// violation is the first place where a document breaks its schema.
type violation struct {
	line int
	text string
}

func compile(xsd []byte) (schema, error) {
	if err := initLibxml2(); err != nil {
		return schema{}, err
	}
	handler, err := xsdvalidate.NewXsdHandlerMem(xsd, xsdvalidate.ParsErrDefault)
	return schema{handler}, err
}

// check returns nil for a valid document. A violation on line 0 is XML that libxml2 cannot parse.
func (s schema) check(document []byte) *violation {
	err := s.handler.ValidateMem(document, xsdvalidate.ParsErrDefault)
	if invalid, ok := errors.AsType[xsdvalidate.ValidationError](err); ok && len(invalid.Errors) > 0 {
		return &violation{max(1, invalid.Errors[0].Line), invalid.Errors[0].Message}
	}
	if err != nil {
		return &violation{text: err.Error()}
	}
	return nil
}
