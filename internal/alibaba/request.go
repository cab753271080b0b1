package alibaba

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aliyun/alibaba-cloud-sdk-go/sdk/requests"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/transport"
)

// Beyond this the parameters go in the form, leaving room for the signer's own.
const maxQueryBytes = 3000

// RPC is a call of eflo, emr or KMS. RegionId is added to every one.
type RPC struct {
	Action string
	Kind   transport.Kind
	// Query and Form are where the vendor's SDK puts each parameter. A secret,
	// or a query that is too long for a URL, moves to the form. The key ""
	// spreads the fields of a struct.
	Query, Form Params
	// Secrets are the passwords among them, which no URL or error may hold.
	Secrets []string
}

// ROA is a call of cs.
type ROA struct {
	Action, Method string
	Path           string // from transport.Path
	Kind           transport.Kind
	Query          Params
	Body           any      // sent as JSON, unless nil
	Secrets        []string // the passwords in Body, which no error may hold
}

// RPC makes the call, and decodes the reply into out unless that is nil. See
// [Whole] and [Unmarshal].
func (c *Client) RPC(ctx context.Context, r RPC, out any) error {
	return c.rpc(ctx, transport.Call{Name: r.Action, Kind: r.Kind}, r, out)
}

func (c *Client) rpc(ctx context.Context, call transport.Call, r RPC, out any) error {
	query, err := r.Query.encode()
	if err != nil {
		return err
	}
	form, err := r.Form.encode()
	if err != nil {
		return err
	}
	keepOutOfURL(query, form, r.Secrets)
	return c.transport.Do(ctx, call, func(ctx context.Context, x *transport.Exchange) error {
		x.Hide(r.Secrets...)
		signed := &requests.RpcRequest{}
		signed.InitWithApiInfo("", c.product.Version, r.Action, "", "")
		signed.Method, signed.FormParams = http.MethodPost, form
		maps.Copy(signed.QueryParams, query)
		if err := c.sign(ctx, x, signed); err != nil {
			return err
		}
		moveCredentialsToForm(signed)
		reply, err := send(ctx, x, signed, c.endpoint+signed.BuildQueries())
		if err != nil {
			return err
		}
		return decode(reply.Body, out, false)
	})
}

// moveCredentialsToForm takes out of the URL, which proxies and traces record,
// what the signer put there. The signature covers the query and the form alike.
func moveCredentialsToForm(signed *requests.RpcRequest) {
	moved := url.Values{}
	for _, key := range []string{"AccessKeyId", "SecurityToken", "Signature"} {
		if value, ok := signed.QueryParams[key]; ok {
			moved.Set(key, value)
			delete(signed.QueryParams, key)
		}
	}
	if len(signed.Content) > 0 {
		signed.Content = append(signed.Content, '&')
	}
	signed.Content = append(signed.Content, moved.Encode()...)
}

func keepOutOfURL(query, form map[string]string, secrets []string) {
	size := 0
	for key, value := range query {
		size += len(key) + len(url.QueryEscape(value)) + 2
	}
	for key, value := range query {
		secret := strings.Contains(key, "Password") || slices.ContainsFunc(secrets, func(s string) bool { return s != "" && value == s }) ||
			transport.Scrub(value, secrets) != value
		if key != "RegionId" && (secret || size > maxQueryBytes) {
			form[key] = value
			delete(query, key)
		}
	}
	// The signer adds RegionId to a query that lacks it, and two would not verify.
	if region, ok := form["RegionId"]; ok {
		query["RegionId"] = region
		delete(form, "RegionId")
	}
}

// ROA makes the call, and decodes the reply into out unless that is nil. A
// write may be answered with no body. See [Whole] and [Unmarshal].
func (c *Client) ROA(ctx context.Context, r ROA, out any) error {
	return c.roa(ctx, transport.Call{Name: r.Action, Kind: r.Kind}, r, out)
}

func (c *Client) roa(ctx context.Context, call transport.Call, r ROA, out any) error {
	query, err := r.Query.encode()
	if err != nil {
		return err
	}
	// The SDK signs an empty value in one way and sends it in another.
	maps.DeleteFunc(query, func(_, value string) bool { return value == "" })
	body, err := transport.JSONBody(r.Body)
	if err != nil {
		return err
	}
	target := c.endpoint + r.Path
	if len(query) > 0 {
		values := make(url.Values, len(query))
		for key, value := range query {
			values.Set(key, value)
		}
		target += "?" + strings.ReplaceAll(values.Encode(), "+", "%20")
	}
	return c.transport.Do(ctx, call, func(ctx context.Context, x *transport.Exchange) error {
		x.Hide(r.Secrets...)
		signed := &requests.RoaRequest{}
		signed.InitWithApiInfo("", c.product.Version, r.Action, r.Path, "", "")
		if r.Action == "" {
			delete(signed.Headers, "x-acs-action")
		}
		signed.Method, signed.QueryParams, signed.Content = r.Method, query, body
		signed.Headers["Content-Type"] = requests.Json
		signed.Headers["x-acs-signature-nonce"] = rand.Text() // the SDK sends none
		if err := c.sign(ctx, x, signed); err != nil {
			return err
		}
		reply, err := send(ctx, x, signed, target)
		if err != nil {
			return err
		}
		return decode(reply.Body, out, call.Kind != transport.Read)
	})
}

func send(ctx context.Context, x *transport.Exchange, signed requests.AcsRequest, target string) (*transport.Reply, error) {
	req, err := http.NewRequestWithContext(ctx, signed.GetMethod(), target, bytes.NewReader(signed.GetContent()))
	if err != nil { // its text would hold the signed URL
		return nil, fmt.Errorf("%w: the request's URL does not parse", clusterkit.ErrInvalid)
	}
	req.Header = make(http.Header, len(signed.GetHeaders())+1)
	values := make([]string, 0, len(signed.GetHeaders())) // one allocation for all, as in Header.Clone
	for name, value := range signed.GetHeaders() {
		values = append(values, value)
		req.Header[http.CanonicalHeaderKey(name)] = slices.Clip(values[len(values)-1:])
	}
	return x.Send(req)
}

// DoRPC is the body of Do for eflo and emr. The Body's fields are flattened
// into the form; a parameter that wants JSON text is given as a string.
func (c *Client) DoRPC(ctx context.Context, r clusterkit.Request, out any) error {
	query, err := rawQuery(r.Query, func(v check.V) {
		v.NeedID("Action", r.Action)
		transport.CheckOut(v, out)
		if r.Path != "" && r.Path != "/" {
			v.Addf("Path", "is %.80q; this service goes by Action alone", r.Path)
		}
	})
	if err != nil {
		return err
	}
	body, err := transport.JSONBody(r.Body)
	if err != nil {
		return err
	}
	call := RPC{Action: r.Action, Query: query}
	if body != nil {
		call.Form = Params{"": json.RawMessage(body)}
	}
	read := slices.ContainsFunc([]string{"Describe", "Get", "List"}, func(verb string) bool { return strings.HasPrefix(r.Action, verb) })
	return c.rpc(ctx, transport.RawCall(r.Action, read, r.Idempotent), call, out)
}

// DoROA is the body of Do for cs.
func (c *Client) DoROA(ctx context.Context, r clusterkit.Request, out any) error {
	method, call, err := transport.Raw(r, out)
	if err != nil {
		return err
	}
	query, err := rawQuery(r.Query, func(v check.V) { v.ID("Action", r.Action) })
	if err != nil {
		return err
	}
	return c.roa(ctx, call, ROA{Action: r.Action, Method: method, Path: r.Path, Query: query, Body: r.Body}, out)
}

func rawQuery(values url.Values, rules func(check.V)) (Params, error) {
	query := Params{}
	return query, check.Args(func(v check.V) {
		rules(v)
		for key, list := range values {
			if len(list) > 1 {
				v.Addf("Query."+key, "has %d values; Alibaba takes one for each key, and lists as Key.1, Key.2", len(list))
			}
			query[key] = new(values.Get(key))
		}
	})
}
