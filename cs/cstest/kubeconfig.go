package cstest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/clusterkit/clusterkit/internal/fake"
)

const publicURL, privateURL = "https://203.0.113.10:6443", "https://192.168.0.1:6443"

func (s *Server) getKubeconfig(r *fake.Request, c *cluster) fake.Reply {
	lifetime, server := 3*365*24*time.Hour, publicURL
	if text := r.Query.Get("TemporaryDurationMinutes"); text != "" {
		minutes, _ := strconv.Atoi(text)
		if minutes < 15 || minutes > 4320 {
			return s.invalid("TemporaryDurationMinutes must be from 15 to 4320")
		}
		lifetime = time.Duration(minutes) * time.Minute
	}
	if r.Query.Get("PrivateIpAddress") == "true" {
		server = privateURL
	} else if !strings.Contains(c.Wire.MasterURL, publicURL) {
		server = "" // ACK gives a file all the same, which cannot be used
	}
	madeUp := func(what string) string {
		return base64.StdEncoding.EncodeToString([]byte("made-up " + what + " of " + c.Wire.ID))
	}
	config := fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
- name: kubernetes
  cluster:
    server: %s
    certificate-authority-data: %s
users:
- name: user
  user:
    client-certificate-data: %s
    client-key-data: %s
contexts:
- name: default
  context: {cluster: kubernetes, user: user}
current-context: default
`, server, madeUp("authority"), madeUp("certificate"), madeUp("key"))
	return fake.JSON(http.StatusOK, map[string]string{"config": config, "expiration": time.Now().Add(lifetime).UTC().Format(time.RFC3339)})
}
