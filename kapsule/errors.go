package kapsule

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type wireError struct {
	Type         string `json:"type"`
	Message      string `json:"message"`
	Resource     string `json:"resource"`
	ResourceID   string `json:"resource_id"`
	CurrentState string `json:"current_state"`
	Reason       string `json:"reason"`
	Help         string `json:"help_message"`
	Details      []struct {
		Argument string `json:"argument_name"`
		Action   string `json:"action"`
		Resource string `json:"resource"`
		Reason   string `json:"reason"`
		Help     string `json:"help_message"`
	} `json:"details"`
}

func refusal(reply *transport.Reply) *transport.Refusal {
	if reply.OK() {
		return nil
	}
	var e wireError
	_ = json.Unmarshal(reply.Body, &e) // a proxy's page leaves it empty, and the status speaks
	parts := []string{e.Message, words(e.Resource, e.ResourceID, e.CurrentState, e.Reason, e.Help)}
	for _, d := range e.Details {
		parts = append(parts, words(d.Argument, d.Action, d.Resource, d.Reason, d.Help))
	}
	message := strings.Trim(strings.ReplaceAll(strings.Join(parts, ": "), ": : ", ": "), ": ")
	class := classOf(e.Type, reply.Status)
	if e.nameTaken() {
		class = clusterkit.ErrExists
	}
	return &transport.Refusal{Code: e.Type, Message: message, Class: class}
}

// nameTaken goes by the words, as a taken name has no error type of its own.
func (e wireError) nameTaken() bool {
	for _, d := range e.Details {
		if d.Argument == "name" && (strings.Contains(d.Help, "unique") || strings.Contains(d.Help, "already")) {
			return e.Type == "invalid_arguments"
		}
	}
	return false
}

// failureClass goes by the words, as a pool or node that fails has no code.
func failureClass(message string) error {
	switch message = strings.ToLower(strings.ReplaceAll(message, "_", " ")); {
	case strings.Contains(message, "out of stock"):
		return clusterkit.ErrNoCapacity
	case strings.Contains(message, "quota"):
		return clusterkit.ErrQuota
	}
	return nil
}

func words(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// classOf goes by the error's type. A 404 without one is a wrong route, not a
// missing resource.
func classOf(errorType string, status int) error {
	switch errorType {
	case "not_found":
		return clusterkit.ErrNotFound
	case "invalid_arguments":
		return clusterkit.ErrInvalid
	case "denied_authentication":
		return clusterkit.ErrUnauthorized
	case "permissions_denied":
		return clusterkit.ErrForbidden
	case "transient_state":
		return clusterkit.ErrBusy
	case "quotas_exceeded":
		return clusterkit.ErrQuota
	case "out_of_stock":
		return clusterkit.ErrNoCapacity
	}
	if status == http.StatusUnauthorized {
		return clusterkit.ErrUnauthorized
	}
	return nil
}
