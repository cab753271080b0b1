package process

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync/atomic"
	"testing"

	"github.com/clusterkit/clusterkit/internal/testkit"
)

// Proxy stands before a fake, and holds a request so that its sender can be killed at that moment.
type Proxy struct {
	fake http.Handler
	trap atomic.Pointer[trap]
}

type trap struct {
	resource string
	after    bool
	sprung   atomic.Bool
}

// NewProxy returns a handler that forwards to the fake at fakeURL.
func NewProxy(t testing.TB, fakeURL string) *Proxy {
	return &Proxy{fake: httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(fakeURL))(t))}
}

// Hold leaves unanswered the next POST whose path ends in resource, such as
// "pools". With after, the fake carries it out; otherwise it never sees it. The
// result reports whether that request has come.
func (p *Proxy) Hold(resource string, after bool) (held func() bool) {
	next := &trap{resource: resource, after: after}
	p.trap.Store(next)
	return next.sprung.Load
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	next := p.trap.Load()
	if next == nil || r.Method != http.MethodPost || path.Base(r.URL.Path) != next.resource || !p.trap.CompareAndSwap(next, nil) {
		p.fake.ServeHTTP(w, r)
		return
	}
	if next.after {
		p.fake.ServeHTTP(httptest.NewRecorder(), r)
	}
	_, _ = io.Copy(io.Discard, r.Body) // the server notices a closed connection only after the body
	next.sprung.Store(true)
	<-r.Context().Done()
}
