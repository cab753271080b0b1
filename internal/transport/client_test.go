package transport_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const secret = "s3cret&key"

type reply = testkit.RoundTripper

func status(code int, body string, header ...string) reply {
	return func(*http.Request) (*http.Response, error) {
		resp := &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
		if len(header) > 0 {
			resp.Header.Set(header[0], header[1])
		}
		return resp, nil
	}
}

// service gives its replies in turn, and then succeeds. It takes 409 for busy.
type service struct {
	*transport.Client
	replies []reply
	asked   int
}

func newService(t *testing.T, cfg clusterkit.Config, replies ...reply) *service {
	s := &service{replies: replies}
	cfg.HTTPClient = &http.Client{Transport: reply(func(r *http.Request) (*http.Response, error) {
		if s.asked++; s.asked <= len(s.replies) {
			return s.replies[s.asked-1](r)
		}
		return status(http.StatusOK, "{}")(r)
	})}
	s.Client = testkit.Must(transport.New(cfg, transport.Dialect{Service: "svc", Refusal: func(r *transport.Reply) *transport.Refusal {
		switch {
		case r.OK():
			return nil
		case r.Status == http.StatusConflict:
			return &transport.Refusal{Class: clusterkit.ErrBusy}
		}
		return &transport.Refusal{Code: "Refused", Message: string(r.Body)}
	}}))(t)
	return s
}

func (s *service) call(ctx context.Context, kind transport.Kind) error {
	return s.Do(ctx, transport.Call{Name: "Call", Kind: kind, WaitOutBusy: true}, func(ctx context.Context, x *transport.Exchange) error {
		x.Hide(secret)
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "https://svc.invalid/path?Signature=signed", nil)
		reply, err := x.Send(req)
		if err != nil {
			return err
		}
		return json.Unmarshal(reply.Body, &struct{}{})
	})
}

func TestOnlyWhatIsSafeIsSentAgain(t *testing.T) {
	for name, tt := range map[string]struct {
		first   reply
		unclear bool
	}{
		"throttled": {status(http.StatusTooManyRequests, ""), false},
		"busy":      {status(http.StatusConflict, ""), false},
		"never sent": {func(*http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		}, false},
		"5xx":     {status(http.StatusBadGateway, ""), true},
		"garbled": {status(http.StatusOK, "<html>"), true},
		"reset": {func(*http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "read", Err: syscall.ECONNRESET}
		}, true},
		"broken off": {func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))}, nil
		}, true},
		"timed out": {func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}, true},
	} {
		testkit.Run(t, name, func(t *testing.T) {
			for _, kind := range []transport.Kind{transport.Read, transport.Repeatable, transport.Once} {
				s := newService(t, clusterkit.Config{}, tt.first)
				err := s.call(t.Context(), kind)
				if kind != transport.Once || !tt.unclear {
					if err != nil || s.asked != 2 {
						t.Errorf("kind %d: %v after %d attempts; want success at the second", kind, err, s.asked)
					}
					continue
				}
				misleading := errors.Is(err, clusterkit.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded)
				if !errors.Is(err, clusterkit.ErrOutcomeUnknown) || misleading || s.asked != 1 {
					t.Errorf("%v after %d attempts; want ErrOutcomeUnknown alone, and 1", err, s.asked)
				}
			}
		})
	}
}

func TestRetryEndsWithItsTimeout(t *testing.T) {
	down := make([]reply, 100)
	for i := range down {
		down[i] = status(http.StatusServiceUnavailable, "")
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		testkit.Is(t, newService(t, clusterkit.Config{}, down...).call(t.Context(), transport.Read), clusterkit.ErrUnavailable)
		if took := time.Since(began); took < 90*time.Second || took > 2*time.Minute {
			t.Errorf("gave up after %s; want nearly 2m", took)
		}
		once := newService(t, clusterkit.Config{Retry: clusterkit.Backoff{Timeout: -1}}, down...)
		if err := once.call(t.Context(), transport.Read); err == nil || once.asked != 1 {
			t.Errorf("%v after %d attempts; want 1", err, once.asked)
		}
	})
}

func TestRetryAfterIsObeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, code := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			for _, tt := range []struct {
				header func() string
				want   time.Duration
			}{
				{func() string { return "12.5" }, 12500 * time.Millisecond},
				{func() string { return time.Now().Add(time.Minute).UTC().Format(http.TimeFormat) }, time.Minute},
			} {
				began := time.Now()
				testkit.Is(t, newService(t, clusterkit.Config{}, status(code, "", "Retry-After", tt.header())).call(t.Context(), transport.Read), nil)
				if took := time.Since(began); took > tt.want || took <= tt.want-time.Second {
					t.Errorf("%d: waited %s; want %s", code, took, tt.want)
				}
			}
		}
	})
}

type limiter struct{ left int }

var errLimited = errors.New("limited")

func (l *limiter) Wait(context.Context) error {
	if l.left--; l.left < 0 {
		return errLimited
	}
	return nil
}

func TestTheLimiterIsAskedBeforeEveryAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := status(http.StatusServiceUnavailable, "")
		s := newService(t, clusterkit.Config{Limiter: &limiter{2}}, down, down, down)
		if err := s.call(t.Context(), transport.Read); !errors.Is(err, errLimited) || s.asked != 2 {
			t.Errorf("%v after %d attempts; want the limiter's error, and 2", err, s.asked)
		}
	})
}

func TestEachRequestIsOneLineWithoutSecrets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		cfg := clusterkit.Config{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}
		dropped := func(*http.Request) (*http.Response, error) { return nil, io.EOF }
		s := newService(t, cfg, dropped, status(http.StatusBadRequest, "echo "+secret+" s3cret%26key"))
		err := s.call(t.Context(), transport.Read)
		testkit.Is(t, errors.Join(s.call(t.Context(), transport.Read), s.call(t.Context(), transport.Once)), nil)

		testkit.Says(t, err.Error(), "svc: Call: Refused: echo [redacted] [redacted] (HTTP 400)")
		testkit.Says(t, log.String(), "WARN", "call=Call", "path=/path attempt=1", "WARN", "attempt=2", "status=400", "DEBUG", "INFO")
		if text := log.String(); strings.Count(text, "\n") != 4 || strings.Contains(text, "s3cret") || strings.Contains(text, "signed") {
			t.Error(text)
		}
	})
}
