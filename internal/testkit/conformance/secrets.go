package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/shape"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

func secretsIn[S any](spec S) (secrets []string) {
	shape.Leaves(reflect.ValueOf(spec), "", func(_ string, leaf reflect.Value) {
		if secret, ok := reflect.TypeAssert[clusterkit.Secret](leaf); ok {
			secrets = append(secrets, secret.Reveal())
		}
	})
	return secrets
}

// mishaps are the ways in which a request could come back with its secrets.
func mishaps() map[string]func(Fake, clusterkit.Config) clusterkit.Config {
	inject := func(kind clustertest.FaultKind) func(Fake, clusterkit.Config) clusterkit.Config {
		return func(srv Fake, cfg clusterkit.Config) clusterkit.Config {
			srv.Inject(clustertest.Fault{Kind: kind, Writes: true})
			return cfg
		}
	}
	return map[string]func(Fake, clusterkit.Config) clusterkit.Config{
		"none":        func(_ Fake, cfg clusterkit.Config) clusterkit.Config { return cfg },
		"lost reply":  inject(clustertest.LoseReply),
		"no reply":    inject(clustertest.Hang),
		"no capacity": inject(clustertest.NoCapacity),
		"wrong key": func(_ Fake, cfg clusterkit.Config) clusterkit.Config {
			keys, _ := cfg.Credentials.(clusterkit.Credentials)
			keys.SecretKey = clusterkit.NewSecret("99999999-9999-4999-a999-999999999999")
			cfg.Credentials = keys
			return cfg
		},
		"dropped connection": func(_ Fake, cfg clusterkit.Config) clusterkit.Config {
			return testkit.Through(cfg, func(*http.Request, http.RoundTripper) (*http.Response, error) {
				return nil, errors.New("connection reset")
			})
		},
		"echo": func(srv Fake, cfg clusterkit.Config) clusterkit.Config {
			return testkit.Watch(cfg, func(x *testkit.Exchange) {
				if log := srv.Requests(); log[len(log)-1].Write {
					echo := fmt.Sprint(string(x.Sent), x.Request.URL, x.Request.Header)
					x.Status, x.Reply = http.StatusBadRequest, asJSON(map[string]string{"message": echo})
				}
			})
		},
	}
}

func (k Spec[F, C, S]) testSecrets(t *testing.T, s Service[F, C]) {
	for i, spec := range k.Full {
		if i > 0 && len(secretsIn(spec)) == 0 {
			continue
		}
		for name, mishap := range mishaps() {
			testkit.Run(t, fmt.Sprint(i, " ", name), func(t *testing.T) {
				e := s.env(t, testkit.Virtual())
				spec := k.place(t, e, spec)
				cfg := unhurried(e.Server.Config())
				keys, _ := cfg.Credentials.(clusterkit.Credentials)
				keys.SecurityToken = clusterkit.NewSecret("marker/Security+Token=")
				cfg.Credentials = keys
				cfg = mishap(e.Server, cfg)

				secrets := append(secretsIn(spec), secretsIn(cfg.Credentials)...)
				cfg = testkit.Watch(cfg, func(x *testkit.Exchange) {
					secrets = append(secrets, x.Request.URL.Query().Get("Signature"), x.Request.Header.Get("Authorization"))
				})
				shown := k.allThatShows(t, s, cfg, spec)
				for _, secret := range secrets {
					once := url.QueryEscape(secret)
					for _, form := range []string{secret, once, url.QueryEscape(once), fmt.Sprintf("%x", secret)} {
						if at := strings.Index(shown, form); secret != "" && at >= 0 {
							t.Fatalf("%q shows in: %s", secret, shown[max(0, at-200):at+len(form)])
						}
					}
				}
			})
		}
	}
}

// allThatShows plans and ensures the spec, and returns every text that a user could get from that.
func (k Spec[F, C, S]) allThatShows(t *testing.T, s Service[F, C], cfg clusterkit.Config, spec S) string {
	var out bytes.Buffer
	show := func(values ...any) {
		for _, v := range values {
			for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
				fmt.Fprintf(&out, verb+"\n", v)
			}
		}
	}
	cfg.Logger = slog.New(slog.NewJSONHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug}))
	c := s.client(t, cfg)
	cfg.Logger.Info("input", "spec", spec, "credentials", cfg.Credentials)
	show(spec, &spec, struct{ hidden S }{spec}, cfg.Credentials, c)

	op, err := k.Ensure(c, t.Context(), spec, everything())
	show(err)
	if err == nil {
		for status, err := range op.Watch(t.Context()) {
			show(status, err, string(tokenBody(status.Token)))
		}
	}
	if k.Plan != nil {
		plan, err := k.Plan(c, t.Context(), spec)
		show(plan, err)
	}
	return out.String()
}
