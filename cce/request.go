package cce

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/signer"
	sdkrequest "github.com/huaweicloud/huaweicloud-sdk-go-v3/core/request"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/jsonreply"
	"github.com/clusterkit/clusterkit/internal/transport"
)

const (
	apiVersion      = "v3"
	projectVariable = "{project_id}"
	projectPath     = "/api/v3/projects/" + projectVariable
)

// request is a call before it is signed.
type request struct {
	transport.Call
	host         string // the base URL, unless it is CCE's
	method, path string
	query        url.Values
	body         any
	secrets      []string // what the body holds that no error may show
}

func get(name, path string) request {
	return request{Call: transport.Call{Name: name, Kind: transport.Read}, method: http.MethodGet, path: path}
}

// once is a write that is never repeated after an unclear failure.
func once(name, method, path string, body any) request {
	return request{Call: transport.Call{Name: name, Kind: transport.Once}, method: method, path: path, body: body}
}

// repeatable is a write of absolute values.
func repeatable(name, method, path string, body any) request {
	return request{Call: transport.Call{Name: name, Kind: transport.Repeatable}, method: method, path: path, body: body}
}

// with adds a query parameter, unless value is empty.
func (r request) with(key, value string) request {
	if value != "" {
		if r.query == nil {
			r.query = url.Values{}
		}
		r.query.Set(key, value)
	}
	return r
}

// showingErrors asks for a failed deletion to show as "Error". Otherwise it
// shows as "Deleting" for good.
func (r request) showingErrors() request { return r.with("errorStatus", "true") }

func (r request) hiding(secrets ...string) request {
	r.secrets = secrets
	return r
}

func clusterPath(clusterID string, below ...string) string {
	return projectPath + "/clusters" + transport.Path(clusterID) + transport.Path(below...)
}

// reply is a wire type that knows what it must hold.
type reply interface{ whole() error }

// call makes the request and decodes its reply.
func call[T reply](ctx context.Context, c *Client, r request) (*T, error) {
	var out *T
	err := c.encodeAndSend(ctx, r, func(answer *transport.Reply) error {
		out = new(T)
		if err := jsonreply.Decode(answer.Body, out); err != nil {
			return err
		}
		return (*out).whole()
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// write makes a request whose reply tells nothing.
func (c *Client) write(ctx context.Context, r request) (engine.Receipt, error) {
	return engine.Receipt{}, c.encodeAndSend(ctx, r, func(*transport.Reply) error { return nil })
}

func (c *Client) encodeAndSend(ctx context.Context, r request, decode func(*transport.Reply) error) (err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return fmt.Errorf("%w: %w", clusterkit.ErrInvalid, err)
		}
	}
	return c.send(ctx, r, body, decode)
}

func (c *Client) send(ctx context.Context, r request, body []byte, decode func(*transport.Reply) error) error {
	projectID, err := c.projectID(ctx)
	if err != nil {
		return err
	}
	target := cmp.Or(r.host, c.endpoint) + strings.ReplaceAll(r.path, projectVariable, url.PathEscape(projectID))
	return c.transport.Do(ctx, r.Call, func(ctx context.Context, x *transport.Exchange) error {
		keys, err := x.Credentials(ctx, c.credentials)
		if err != nil {
			return err
		}
		answer, err := c.signAndSend(ctx, x, keys, r, target, projectID, body)
		if err != nil {
			return err
		}
		return decode(answer)
	})
}

func (c *Client) signAndSend(ctx context.Context, x *transport.Exchange, keys clusterkit.Credentials, r request, target, projectID string, body []byte) (*transport.Reply, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", clusterkit.ErrInvalid, err)
	}
	req.URL.RawQuery = strings.ReplaceAll(r.query.Encode(), "+", "%20")

	signed := sdkrequest.NewHttpRequestBuilder().WithMethod(r.method).WithPath(req.URL.Path).WithBody("", string(body))
	for key, values := range r.query {
		signed.AddQueryParam(key, reflect.ValueOf(values)) // the signer skips any other type
	}
	for _, header := range [][2]string{
		{"Content-Type", "application/json"}, // CCE wants it even without a body
		{"User-Agent", c.transport.UserAgent()},
		{"X-Project-Id", projectID},
		{"X-Security-Token", keys.SecurityToken.Reveal()},
	} {
		if header[1] != "" {
			signed.AddHeaderParam(header[0], header[1])
			req.Header.Set(header[0], header[1])
		}
	}
	signature, err := signer.Sign(signed.Build(), keys.AccessKey, keys.SecretKey.Reveal())
	if err != nil {
		return nil, fmt.Errorf("%w: signing: %w", clusterkit.ErrUnauthorized, err)
	}
	for name, value := range signature {
		req.Header.Set(name, value)
	}
	x.Hide(signature[signer.HeaderAuthorization])
	x.Hide(r.secrets...)
	return x.Send(req)
}
