package apply

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/clusterkit/clusterkit/internal/check"
)

const (
	tokenVersion  = "ck1"
	maxTokenBytes = 1 << 20
)

// memo is all that an operation remembers. As JSON it is the body of a token,
// which every later release must read: add keys, and never change one.
type memo struct {
	Service string `json:"svc"`
	Region  string `json:"region"`
	Target
	Verb string          `json:"verb"`
	Args json.RawMessage `json:"args,omitempty"` // of a Verb
	Spec string          `json:"spec,omitempty"` // a digest, for work that needs its spec

	Accepted []string          `json:"sent,omitempty"`    // keys of steps, in order
	Unclear  []string          `json:"unclear,omitempty"` // keys of steps that may have been carried out
	Task     string            `json:"task,omitempty"`
	Notes    map[string]string `json:"notes,omitempty"`

	Began     int64 `json:"at,omitempty"` // of the latest step, in Unix milliseconds
	Doubts    int   `json:"doubts,omitempty"`
	DoubtedAt int64 `json:"doubtedAt,omitempty"`
	Done      bool  `json:"done,omitempty"`   // it succeeded
	Repeat    bool  `json:"repeat,omitempty"` // an earlier run of the same spec did
}

// token is the version, the body and a checksum. The checksum keeps a damaged
// token from being read as another size or another node.
func (m memo) token() string {
	body, _ := json.Marshal(m) // it holds only text, numbers and checked JSON
	return tokenVersion + "." + base64.RawURLEncoding.EncodeToString(body) + "." + digest(body, 6)
}

func (e *Engine) parseToken(field, token string) (memo, error) {
	var m memo
	if len(token) > maxTokenBytes {
		return m, check.Invalid(field, "is longer than 1 MiB, and no token")
	}
	parts := strings.SplitN(strings.TrimSpace(token), ".", 3)
	if len(parts) != 3 || parts[0] != tokenVersion {
		return m, check.Invalid(field, "is no operation's token, or one of a later release")
	}
	body, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || digest(body, 6) != parts[2] || json.Unmarshal(body, &m) != nil {
		return m, check.Invalid(field, "is damaged or cut short")
	}
	if m.Service != e.service || m.Region != e.region {
		return m, check.Invalid(field, "is for %.40s in %.40s, but this client is for %s in %s", m.Service, m.Region, e.service, e.region)
	}
	return m, check.Args(func(v check.V) {
		v.At(field).ID("cluster", m.Cluster)
		v.At(field).ID("id", m.ID)
	})
}

func digest(data []byte, size int) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:size])
}

func stepKey(name string) string { return digest([]byte(name), 6) }
