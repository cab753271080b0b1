package cs_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/clustertest"
	"github.com/clusterkit/clusterkit/cs"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

const sealedPassword = "U2VhbGVkUGE1NQ==" // which must not be taken for Base64

func sealedPool(w *world) cs.NodePool {
	spec := sizedPool(w.cluster, "web", 1)
	spec.KMSEncryptionContext = map[string]string{"purpose": "a&b"}
	spec.KMSEncryptedPassword = w.srv.Encrypt(sealedPassword, spec.KMSEncryptionContext)
	return spec
}

func TestAnEncryptedPasswordGoesThroughKMS(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		spec := sealedPool(w)
		id := testkit.Done(w.EnsureNodePool(t.Context(), spec, safely))(t)
		testkit.Says(t, w.bodies[0], `"login_password":"`+sealedPassword+`"`)
		testkit.Done(w.EnsureNodePool(t.Context(), spec, safely))(t)
		if read := testkit.Must(json.Marshal(w.pool(t, id)))(t); testkit.Count(w.srv, "Decrypt") != 1 || bytes.Contains(read, []byte(sealedPassword)) {
			t.Errorf("decrypted %d times, and read back %s", testkit.Count(w.srv, "Decrypt"), read)
		}
		w.bodies = nil

		testkit.Is(t, w.update(t, id, cs.NodePool{KMSEncryptedPassword: w.srv.Encrypt("Second-Pa55", nil)}, safely), nil)
		w.wrote(t, `{"scaling_group":{"login_password":"Second-Pa55"}}`)
		testkit.Says(t, fmt.Sprint(w.update(t, id, cs.NodePool{KMSEncryptedPassword: spec.KMSEncryptedPassword}, safely)), "Decrypt", "EncryptionContext")
		w.wrote(t)
	})
}

// The suite knows only the secrets that a spec holds.
func TestPasswordsOutsideTheSpecNeverShow(t *testing.T) {
	echo := func(x *testkit.Exchange) {
		if x.Request.Method != http.MethodGet && action(x) != "" {
			x.Status, x.Reply = http.StatusBadRequest, testkit.Must(json.Marshal(map[string]string{"message": string(x.Sent)}))(t)
		}
	}
	failing := func(x *testkit.Exchange) {
		x.Reply = bytes.Replace(x.Reply, []byte(`"state":"success"`), []byte(`"state":"fail","error":{"message":"bad `+sealedPassword+`"}`), 1)
	}
	sickNode := func(x *testkit.Exchange) {
		x.Reply = bytes.ReplaceAll(x.Reply, []byte(`"node_status":"Ready"`), []byte(`"node_status":"NotReady"`))
		x.Reply = bytes.ReplaceAll(x.Reply, []byte(`"error_message":""`), []byte(`"error_message":"bad `+sealedPassword+`"`))
	}
	halved := func(x *testkit.Exchange) {
		if action(x) == "" {
			x.Reply = x.Reply[:bytes.Index(x.Reply, []byte(sealedPassword))+len(sealedPassword)]
		}
	}
	for name, meddle := range map[string]func(*testkit.Exchange){"echo": echo, "failed task": failing, "sick node": sickNode, "garbled by KMS": halved, "lost reply": func(*testkit.Exchange) {}} {
		testkit.Run(t, name, func(t *testing.T) {
			w := newWorld(t)
			if name == "lost reply" {
				w.srv.Inject(clustertest.Fault{Kind: clustertest.LoseReply, Writes: true})
			}
			var shown bytes.Buffer
			cfg := testkit.Watch(ack.Watch(t, w.srv.Config()), meddle)
			cfg.Logger = slog.New(slog.NewTextHandler(&shown, &slog.HandlerOptions{Level: slog.LevelDebug}))
			c := testkit.Must(cs.New(cfg))(t)
			follow := func(op *clusterkit.Operation, err error) {
				if fmt.Fprintln(&shown, err); err == nil {
					for status, err := range op.Watch(t.Context()) {
						fmt.Fprintln(&shown, status, err)
					}
				}
			}
			follow(c.CreateNodePool(t.Context(), sealedPool(w)))
			follow(c.AttachInstances(t.Context(), w.cluster, w.srv.AddPool(w.cluster, "other", 0), []string{"i-a"}, cs.AttachInstancesOptions{Password: clusterkit.NewSecret(sealedPassword)}))
			if strings.Contains(shown.String(), sealedPassword) {
				t.Errorf("the password shows in:\n%s", &shown)
			}
		})
	}
}
