package process

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// LaggingReads is the variable that gives [FakeConfig] a ReadLag which no test outlasts.
const LaggingReads = "FAKE_READS_LAG=1"

// FakeEnv returns the variables by which [FakeConfig] finds a fake, served at endpoint.
func FakeEnv(t testing.TB, cfg clusterkit.Config, endpoint string) []string {
	keys := testkit.Must(cfg.Credentials.Retrieve(t.Context()))(t)
	return []string{
		"FAKE_ENDPOINT=" + endpoint,
		"FAKE_REGION=" + cfg.Region,
		"FAKE_PROJECT=" + cfg.ProjectID,
		"FAKE_ACCESS_KEY=" + keys.AccessKey,
		"FAKE_SECRET_KEY=" + keys.SecretKey.Reveal(),
	}
}

// FakeConfig returns the configuration of a process that was started with
// [FakeEnv], and false in any other.
func FakeConfig() (clusterkit.Config, bool) {
	cfg := clusterkit.Config{
		Endpoint:    os.Getenv("FAKE_ENDPOINT"),
		Region:      os.Getenv("FAKE_REGION"),
		ProjectID:   os.Getenv("FAKE_PROJECT"),
		Credentials: clusterkit.Credentials{AccessKey: os.Getenv("FAKE_ACCESS_KEY"), SecretKey: clusterkit.NewSecret(os.Getenv("FAKE_SECRET_KEY"))},
		Poll:        clusterkit.Backoff{Initial: 50 * time.Millisecond, Max: 100 * time.Millisecond},
		Retry:       clusterkit.Backoff{Initial: 10 * time.Millisecond, Timeout: 10 * time.Second},
		ReadLag:     time.Second,
	}
	if slices.Contains(os.Environ(), LaggingReads) {
		cfg.ReadLag = Timeout
	}
	return cfg, cfg.Endpoint != ""
}
