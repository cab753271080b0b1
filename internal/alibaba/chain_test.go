package alibaba

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aliyun/alibaba-cloud-sdk-go/sdk/auth/credentials"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// provider stands in for the SDK's chain, which would reach a metadata address.
type provider func() (*credentials.Credentials, error)

func (p provider) GetCredentials() (*credentials.Credentials, error) { return p() }
func (provider) GetProviderName() string                             { return "test" }

func keys(token string) *credentials.Credentials {
	return &credentials.Credentials{AccessKeyId: "made-up", AccessKeySecret: "made-up-secret", SecurityToken: token}
}

// chained returns a client whose nth chain, counting from 1, is built by build.
func chained(t *testing.T, handler http.HandlerFunc, build func(n int) provider) *Client {
	builds := 0
	chain := newChain(func() credentials.CredentialsProvider {
		builds++
		return build(builds)
	})
	return testkit.Must(newClient(testkit.Serve(clusterkit.Config{Region: "cn-hangzhou"}, handler), Product{}, "https://product.invalid", chain))(t)
}

func agree(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }

func run(ctx context.Context, c *Client) error { return c.RPC(ctx, RPC{Action: "Run"}, nil) }

func TestTheChainIsBuiltOnceAndAskedByOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inside := 0 // unguarded, as the SDK's fields are
		c := chained(t, agree, func(n int) provider {
			return func() (*credentials.Credentials, error) {
				if inside++; inside > 1 || n > 1 {
					t.Errorf("%d callers are inside chain %d", inside, n)
				}
				time.Sleep(time.Millisecond)
				inside--
				return keys(""), nil
			}
		})
		var wg sync.WaitGroup
		for range 32 {
			wg.Go(func() {
				if err := run(t.Context(), c); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	})
}

func TestAFailedChainIsRebuiltAndItsErrorLosesItsSecrets(t *testing.T) {
	c := chained(t, agree, func(n int) provider {
		return func() (*credentials.Credentials, error) {
			switch n {
			case 1:
				return nil, errors.New(`unmarshal aliyun cli config failed: {"access_key_secret":"marker"`)
			case 2:
				return nil, nil
			}
			return keys(""), nil
		}
	})
	for range 2 {
		err := run(t.Context(), c)
		testkit.Is(t, err, clusterkit.ErrUnauthorized)
		if text := fmt.Sprintf("%+v %#v", err, err); strings.Contains(text, "marker") || !strings.Contains(text, "ALIBABA_CLOUD_") {
			t.Errorf("error = %s; want where keys are looked for, and none of them", text)
		}
	}
	testkit.Is(t, run(t.Context(), c), nil)
}

func TestASlowChainObeysTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		c := chained(t, agree, func(int) provider {
			return func() (*credentials.Credentials, error) {
				<-release
				return keys(""), nil
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testkit.Is(t, run(ctx, c), context.DeadlineExceeded)
	})
}

func TestAnExpiredTokenIsRenewedOnce(t *testing.T) {
	for good, want := range map[string]error{"token-2": nil, "token-3": clusterkit.ErrUnauthorized} {
		synctest.Test(t, func(t *testing.T) {
			c := chained(t, func(w http.ResponseWriter, r *http.Request) {
				synctest.Wait() // the chain has let go of its lock
				if r.URL.Query().Get("SecurityToken") != good {
					w.WriteHeader(http.StatusBadRequest)
				}
				_, _ = w.Write([]byte(`{"Code":"InvalidSecurityToken.Expired"}`))
			}, func(n int) provider {
				return func() (*credentials.Credentials, error) { return keys(fmt.Sprint("token-", n)), nil }
			})
			testkit.Is(t, run(t.Context(), c), want)
		})
	}
}

// The SDK's own chain stops at its first step here, and its metadata step is off.
func TestKeysComeFromTheEnvironment(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for name, value := range map[string]string{
		"ACCESS_KEY_ID": "made-up", "ACCESS_KEY_SECRET": "made-up-secret", "ECS_METADATA_DISABLED": "true", "CREDENTIALS_URI": "", "ROLE_ARN": "",
	} {
		t.Setenv("ALIBABA_CLOUD_"+name, value)
	}
	var signer string
	c := testkit.Must(New(testkit.Serve(clusterkit.Config{Region: "cn-hangzhou"}, func(w http.ResponseWriter, r *http.Request) {
		signer = r.URL.Query().Get("AccessKeyId")
		agree(w, r)
	}), Product{Host: "product.invalid"}))(t)
	if err := run(t.Context(), c); err != nil || signer != "made-up" {
		t.Errorf("signed by %q, with %v", signer, err)
	}
}
