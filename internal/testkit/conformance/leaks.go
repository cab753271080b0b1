package conformance

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// testLeaks is about what a client lets out: secrets, and connections.
func (s Service[F, C]) testLeaks(t *testing.T) {
	s.inScene(t, "what a plan hides stays out of errors", (*scene[F, C]).hidesScript)
	s.inScene(t, "no credential is in a URL", func(w *scene[F, C]) {
		cfg := w.Server.Config()
		keys, _ := cfg.Credentials.(clusterkit.Credentials)
		keys.SecurityToken = clusterkit.NewSecret("TEMPORARY")
		cfg.Credentials = keys
		w.Client = s.client(w.t, testkit.Watch(cfg, func(x *testkit.Exchange) {
			for _, secret := range append(secretsIn(keys), "Signature=") {
				if strings.Contains(x.Request.URL.String(), secret) {
					w.t.Errorf("%s is in %s", secret, x.Request.URL)
				}
			}
		}))
		testkit.Must(w.resize(3))(w.t)
	})
	t.Run("clients share their connections", func(t *testing.T) {
		const clients = 20
		e, opened := s.env(t, clustertest.Options{}), 0
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
			if !info.Reused {
				opened++
			}
		}})
		for range clients {
			testkit.Must(s.client(t, e.Server.Config()).Scaler().Pools(ctx, e.ClusterID))(t)
		}
		if opened == 0 || opened > clients/2 {
			t.Errorf("%d clients, one after another, opened %d connections", clients, opened)
		}
	})
}

// hidesScript has the service quote a script as it was sent: plain, or in Base64.
func (w *scene[F, C]) hidesScript() {
	spec := w.spec("new", 1)
	spec.Script = "S3CRETMARKER"
	quoted := spec.Script
	c := w.client(w.t, testkit.Watch(w.Server.Config(), func(x *testkit.Exchange) {
		if !isWrite(x.Request) {
			return
		}
		if !strings.Contains(string(x.Sent)+x.Request.URL.RawQuery, spec.Script) {
			quoted = base64.StdEncoding.EncodeToString([]byte(spec.Script))
		}
		text := "bad value " + quoted
		x.Status, x.Reply = http.StatusBadRequest, asJSON(map[string]string{"Code": "InvalidParameter", "Message": text, "message": text, "error_msg": text})
	}))
	shown := fmt.Sprint(w.finish(w.EnsurePool(w.ctx, c, spec, clusterkit.ApplyOptions{})))
	if !strings.Contains(shown, "bad value") || strings.Contains(shown, quoted) {
		w.t.Errorf("the error is %s; want the service's words without the script", shown)
	}
}
