// Package jsonreply decodes the services' replies. It reads what encoding/json
// reads, in much less time, and its errors never quote the reply.
//
// It runs on the mirror of encoding/json/v2, which is an alias of the standard
// package from Go 1.27 on.
package jsonreply

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// ErrWrongType is matched by the error for valid JSON that does not fit.
var ErrWrongType = errors.New("a value is not of the expected type")

// The errors of encoding/json would cost a second pass over every reply.
var defaults = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Decode reads data into what out points to.
func Decode(data []byte, out any) error { return describe(json.Unmarshal(data, out, defaults)) }

// DecodeWith is Decode with further options.
func DecodeWith(data []byte, out any, options json.Options) error {
	return describe(json.Unmarshal(data, out, defaults, options))
}

// describe gives only the place of a fault, as the value may be a key or a kubeconfig.
func describe(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not valid JSON, at byte %d", e.ByteOffset)
	}
	if e, ok := errors.AsType[*jsonv1.SyntaxError](err); ok {
		return fmt.Errorf("it is not valid JSON, at byte %d", e.Offset)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%w, at %.200q", ErrWrongType, e.JSONPointer)
	}
	if e, ok := errors.AsType[*jsonv1.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%w, at %.200q", ErrWrongType, e.Field)
	}
	return ErrWrongType
}
