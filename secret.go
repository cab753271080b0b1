package clusterkit

import (
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
)

const redacted = "[redacted]"

// controller-gen has no marker that leaves a field out, so these make an API
// server refuse any text in a Secret's place, "[redacted]" included.
// +kubebuilder:validation:Type=string
// +kubebuilder:validation:MaxLength=0

// Secret is a password, key, token or kubeconfig. It prints, logs and marshals
// as "[redacted]"; only [Secret.Reveal] gives its text. The zero Secret is unset.
type Secret struct {
	// A pointer, since fmt prints what is below an unexported field without
	// calling its methods.
	text *string
}

// NewSecret wraps text. Empty text gives the zero Secret.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{&text}
}

// Reveal returns the text.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// IsZero reports whether the secret is unset.
func (s Secret) IsZero() bool { return s.text == nil }

// Equal compares the texts in constant time. The == operator does not compare them.
func (s Secret) Equal(other Secret) bool {
	return subtle.ConstantTimeCompare([]byte(s.Reveal()), []byte(other.Reveal())) == 1
}

// String returns "[redacted]".
func (Secret) String() string { return redacted }

// Format writes "[redacted]" for every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue returns "[redacted]".
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText returns "[redacted]", which Validate refuses when it is read back.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// UnmarshalText sets the secret to text.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = NewSecret(string(text))
	return nil
}

// MarshalJSON returns "[redacted]" as a JSON string. Kubernetes' converters
// ignore MarshalText, and would read the text by reflection.
func (Secret) MarshalJSON() ([]byte, error) { return json.Marshal(redacted) }

// UnmarshalJSON sets the secret to a JSON string. Null leaves it as it is.
func (s *Secret) UnmarshalJSON(data []byte) error {
	text := s.Reveal()
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	*s = NewSecret(text)
	return nil
}
