package clusterkit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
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
	if !reflect.DeepEqual(a, clusterkit.NewSecret("a")) || reflect.DeepEqual(a, clusterkit.NewSecret("b")) {
		t.Error("reflect.DeepEqual, which compares specs, does not compare the texts")
	}
	if a.IsZero() || !zero.IsZero() || !clusterkit.NewSecret("").IsZero() || zero.Reveal() != "" {
		t.Error("only empty text must be the zero Secret")
	}
}

func TestSecretInJSON(t *testing.T) {
	for _, tt := range []struct {
		json, want string
		wantErr    bool
	}{
		{`"a\"\u00e9"`, `a"é`, false},
		{`""`, "", false},
		{`null`, "old", false},
		{`31337`, "old", true},
		{`{"text":"31337"}`, "old", true},
	} {
		secret := clusterkit.NewSecret("old")
		shared := secret
		err := json.Unmarshal([]byte(tt.json), &secret)
		if secret.Reveal() != tt.want || (err != nil) != tt.wantErr || strings.Contains(fmt.Sprint(err), "31337") {
			t.Errorf("%s gives %q, %v; want %q", tt.json, secret.Reveal(), err, tt.want)
		}
		if shared.Reveal() != "old" {
			t.Errorf("%s changed a copy of the secret", tt.json)
		}
	}
	if got := testkit.Must(clusterkit.NewSecret("a").MarshalJSON())(t); string(got) != `"[redacted]"` {
		t.Errorf("MarshalJSON() = %s", got)
	}
}
