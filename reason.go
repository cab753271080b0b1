package clusterkit

import (
	"context"
	"errors"
)

// Reason returns an error's class in one CamelCase word, for conditions and
// metrics: "NoCapacity" for [ErrNoCapacity], and so on, "Unsupported",
// "Canceled" and "DeadlineExceeded". Without a class, an [OperationError] is
// "Failed", an [APIError] is "Refused" and any other error is "Unknown". A nil
// error gives "".
func Reason(err error) string {
	if err == nil {
		return ""
	}
	for _, class := range classes() {
		if errors.Is(err, class.err) {
			return class.word
		}
	}
	if _, ok := errors.AsType[*OperationError](err); ok {
		return "Failed"
	}
	if _, ok := errors.AsType[*APIError](err); ok {
		return "Refused"
	}
	return "Unknown"
}

// classOf is the inverse of Reason. A word without a class gives errors.ErrUnsupported.
func classOf(word string) error {
	for _, class := range classes() {
		if class.word == word {
			return class.err
		}
	}
	return errors.ErrUnsupported
}

type errorClass struct {
	err  error
	word string
}

// classes are in the order of how much they need a person, for an error that joins several.
func classes() []errorClass {
	return []errorClass{
		{ErrOutcomeUnknown, "OutcomeUnknown"},
		{ErrNoCapacity, "NoCapacity"},
		{ErrQuota, "Quota"},
		{ErrUnauthorized, "Unauthorized"},
		{ErrForbidden, "Forbidden"},
		{ErrNotAllowed, "NotAllowed"},
		{ErrInvalid, "Invalid"},
		{errors.ErrUnsupported, "Unsupported"},
		{ErrAmbiguous, "Ambiguous"},
		{ErrExists, "Exists"},
		{ErrNotFound, "NotFound"},
		{ErrPaused, "Paused"},
		{ErrBusy, "Busy"},
		{ErrThrottled, "Throttled"},
		{ErrUnavailable, "Unavailable"},
		{context.DeadlineExceeded, "DeadlineExceeded"},
		{context.Canceled, "Canceled"},
	}
}
