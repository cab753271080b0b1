package ccetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

// The phases that several kinds share.
const (
	available   = "Available"
	hibernation = "Hibernation"
	deleting    = "Deleting"
	inError     = "Error"
	running     = "Running"
	paused      = "Pause"
	success     = "Success"
	failed      = "Failed"
)

type wireType struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
}

func typed(kind string) wireType { return wireType{kind, "v3"} }

type wireMetadata struct {
	UID         string            `json:"uid,omitzero"`
	Name        string            `json:"name,omitzero"`
	Alias       string            `json:"alias,omitzero"`
	Timezone    string            `json:"timezone,omitzero"`
	Labels      map[string]string `json:"labels,omitzero"`
	Annotations map[string]string `json:"annotations,omitzero"`
	Created     string            `json:"creationTimestamp,omitzero"`
	Updated     string            `json:"updateTimestamp,omitzero"`
}

// stamp writes a time as CCE does, which is as Go prints one.
func stamp(at time.Time) string { return at.UTC().Round(0).String() }

func (s *Server) newMetadata(name string) wireMetadata {
	now := stamp(time.Now())
	return wireMetadata{UID: s.world.UUID(), Name: name, Created: now, Updated: now}
}

type wireList[T any] struct {
	wireType
	Items []T `json:"items"`
}

func listOf[T any](items []T) wireList[T] { return wireList[T]{typed("List"), append([]T{}, items...)} }

func (s *Server) reply(status int, body any) fake.Reply {
	reply := fake.JSON(status, body)
	reply.Header.Set("X-Request-Id", s.world.RequestID())
	return reply
}

func (s *Server) ok(body any) fake.Reply { return s.reply(http.StatusOK, body) }

func (s *Server) empty(status int) fake.Reply {
	return fake.Reply{Status: status, Header: http.Header{"X-Request-Id": {s.world.RequestID()}}}
}

// parse reads a body. Like the service it ignores unknown keys, and insists on
// the kind where got is not nil.
func (s *Server) parse(r *fake.Request, body any, got *wireType, kind string) *fake.Reply {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return new(s.refuse(http.StatusBadRequest, "CCE.01400006", "", "the content type is not supported"))
	}
	if err := json.Unmarshal(r.Body, body); err != nil {
		return new(s.invalid("%v", err))
	}
	if got != nil && *got != typed(kind) {
		return new(s.invalid("kind must be %s, and apiVersion v3", kind))
	}
	return nil
}

// gateway is a refusal by the API gateway, which the request did not get past.
func (s *Server) gateway(status int, code, message string) fake.Reply {
	return s.reply(status, map[string]string{"error_code": code, "error_msg": message, "request_id": s.world.RequestID()})
}

func (s *Server) throttled(_ *fake.Request, retryAfter time.Duration) fake.Reply {
	reply := s.gateway(http.StatusTooManyRequests, "APIGW.0308", "The throttling threshold has been reached")
	if retryAfter > 0 {
		reply.Header.Set("Retry-After", fmt.Sprintf("%.3f", (retryAfter+time.Millisecond-1).Truncate(time.Millisecond).Seconds()))
	}
	return reply
}

type wireStatus struct {
	wireType
	Metadata     struct{}   `json:"metadata"`
	Status       string     `json:"status"`
	Code         int        `json:"code"`
	ErrorCode    string     `json:"errorCode"`
	ErrorMessage string     `json:"errorMessage"`
	OtherCode    string     `json:"error_code,omitzero"`
	Message      string     `json:"message"`
	Reason       string     `json:"reason"`
	Nested       wireNested `json:"error,omitzero"`
}

type wireNested struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func failure(status int, code, message string) wireStatus {
	text := http.StatusText(status)
	return wireStatus{
		wireType: wireType{"Status", "v1"}, Status: "Failure", Code: status,
		ErrorCode: code, ErrorMessage: text + ".", Message: message, Reason: strings.ReplaceAll(text, " ", ""),
	}
}

// refuse is CCE's own envelope, with the documented code and, where it is known, its undocumented twin.
func (s *Server) refuse(status int, code, twin, message string) fake.Reply {
	body := failure(status, code, message)
	body.OtherCode = twin
	return s.reply(status, body)
}

func (s *Server) invalid(format string, args ...any) fake.Reply {
	return s.refuse(http.StatusBadRequest, "CCE.01400001", "CCE_CM.0004", fmt.Sprintf(format, args...))
}

func (s *Server) notFound(kind, id string) fake.Reply {
	return s.refuse(http.StatusNotFound, "CCE.01404001", "CCE_CM.0003", kind+" "+id+" is not found")
}

func (s *Server) locked() fake.Reply {
	return s.refuse(http.StatusTooManyRequests, "CCE.01429002", "", "the resource is locked by another request")
}

func (s *Server) poolBusy() fake.Reply {
	return s.refuse(http.StatusForbidden, "CCE.01403006", "", "the node pool has nodes that are being installed or deleted")
}

// addonInvalid is the add-on manager's envelope, with its nested error.
func (s *Server) addonInvalid(message string) fake.Reply {
	body := failure(http.StatusBadRequest, "CCE.03400001", message)
	body.Nested = wireNested{"SVCSTG.CCE-ADDONMGR.4000002", message}
	return s.reply(body.Code, body)
}
