package eflo

import (
	"errors"

	"github.com/clusterkit/clusterkit"
)

// classOf knows no code for a busy cluster, a quota or a lack of stock, as
// none is documented.
func classOf(code, _ string) error {
	switch code {
	case "RESOURCE_NOT_FOUND", "ResourceNotFound", "InvalidNodeId.NotFound", "InvalidHyperNodeId.NotFound":
		return clusterkit.ErrNotFound
	case "InternalDependencyError.RequestLimitExceeded":
		return clusterkit.ErrThrottled
	case "SystemError":
		return clusterkit.ErrUnavailable
	}
	return nil
}

// mayBeAbsent is for the reads whose answer to an unknown ID is unconfirmed.
// It takes any refusal with a code that has no other known meaning.
func mayBeAbsent(err error) bool {
	refusal, refused := errors.AsType[*clusterkit.APIError](err)
	unexplained := refused && refusal.Code != "" && (refusal.Class == nil || errors.Is(err, clusterkit.ErrInvalid))
	return unexplained || errors.Is(err, clusterkit.ErrNotFound)
}
