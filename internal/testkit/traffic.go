package testkit

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing/iotest"

	"github.com/clusterkit/clusterkit"
)

// RoundTripper is a function as an http.RoundTripper.
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Exchange is a request and its reply, both read.
type Exchange struct {
	Request *http.Request
	Sent    []byte
	Status  int // zero if no whole reply came
	Reply   []byte
}

// Through returns cfg with its requests passing through wrap.
func Through(cfg clusterkit.Config, wrap func(r *http.Request, next http.RoundTripper) (*http.Response, error)) clusterkit.Config {
	var next http.RoundTripper = &http.Transport{}
	if cfg.HTTPClient != nil {
		next = cfg.HTTPClient.Transport
	}
	cfg.HTTPClient = &http.Client{Transport: RoundTripper(func(r *http.Request) (*http.Response, error) { return wrap(r, next) })}
	return cfg
}

// Watch returns cfg with each exchange shown to see, which may change the
// Status and the Reply. It is called on the goroutine that made the request.
func Watch(cfg clusterkit.Config, see func(*Exchange)) clusterkit.Config {
	return Through(cfg, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		x := &Exchange{Request: r}
		if r.Body != nil {
			x.Sent, _ = io.ReadAll(r.Body) // it is in memory
			r = r.Clone(r.Context())
			r.Body = io.NopCloser(bytes.NewReader(x.Sent))
		}
		resp, err := next.RoundTrip(r)
		if err != nil {
			see(x)
			return nil, err
		}
		body, err := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if err != nil {
			see(x)
			resp.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), iotest.ErrReader(err)))
			return resp, nil
		}
		x.Status, x.Reply = resp.StatusCode, body
		see(x)
		resp.StatusCode, resp.ContentLength, resp.Body = x.Status, int64(len(x.Reply)), io.NopCloser(bytes.NewReader(x.Reply))
		return resp, nil
	})
}

// Serve returns cfg with every request answered in memory by handler.
func Serve(cfg clusterkit.Config, handler http.HandlerFunc) clusterkit.Config {
	return Through(cfg, func(r *http.Request, _ http.RoundTripper) (*http.Response, error) {
		if r.Body == nil { // a handler may count on one
			r = r.Clone(r.Context())
			r.Body = http.NoBody
		}
		w := httptest.NewRecorder()
		handler(w, r)
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return w.Result(), nil
	})
}

// Canned returns a client that answers with the bodies in turn, again and
// again, for measuring a client by itself from one goroutine.
func Canned(bodies ...[]byte) *http.Client {
	sent := 0
	return &http.Client{Transport: RoundTripper(func(r *http.Request) (*http.Response, error) {
		body := bodies[sent%len(bodies)]
		sent++
		return &http.Response{
			StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
			ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)), Request: r,
		}, nil
	})}
}
