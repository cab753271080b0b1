package eflo

import (
	"errors"
	"net/http"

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

// mayBeAbsent is for the calls whose answer to an unknown ID is unconfirmed.
// It takes any refusal with a code that has no other known meaning, unless
// the status says that it is about the key.
func mayBeAbsent(err error) bool {
	refusal, refused := errors.AsType[*clusterkit.APIError](err)
	unexplained := refused && refusal.Code != "" && refusal.Class == nil &&
		refusal.StatusCode != http.StatusUnauthorized && refusal.StatusCode != http.StatusForbidden
	return unexplained || errors.Is(err, clusterkit.ErrNotFound)
}
