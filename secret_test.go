package clusterkit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func TestSecretShowsOnlyThroughReveal(t *testing.T) {
	const text = "hunter2"
	secret := clusterkit.NewSecret(text)
	holder := struct{ Open, hidden clusterkit.Secret }{secret, secret}
	var out bytes.Buffer
	for _, value := range []any{secret, &secret, holder, &holder, clusterkit.Config{Credentials: clusterkit.Credentials{SecretKey: secret}}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d", "%p"} {
			fmt.Fprintf(&out, verb+"\n", value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		out.Write(testkit.Must(json.Marshal(value))(t))
	}
	if got := out.String(); strings.Contains(got, text) || strings.Contains(got, fmt.Sprintf("%x", text)) || !strings.Contains(got, "[redacted]") {
		t.Error(got)
	}
	if secret.Reveal() != text {
		t.Errorf("Reveal() = %q", secret.Reveal())
	}
}

func TestSecretsCompareByText(t *testing.T) {
	a, zero := clusterkit.NewSecret("a"), clusterkit.Secret{}
	if !a.Equal(clusterkit.NewSecret("a")) || a.Equal(clusterkit.NewSecret("b")) || a.Equal(zero) {
		t.Error("Equal does not compare the texts")
	}
	if a.IsZero() || !zero.IsZero() || !clusterkit.NewSecret("").IsZero() || zero.Reveal() != "" {
		t.Error("only empty text must be the zero Secret")
	}
}
