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
	// Where an error joins several, the one that most needs a person comes first.
	for _, class := range []struct {
		err  error
		word string
	}{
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
	} {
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
