package transport

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

// Raw checks a REST request given to a client's Do, and returns its method and call.
func Raw(r clusterkit.Request, out any) (method string, call Call, err error) {
	method = strings.ToUpper(cmp.Or(r.Method, http.MethodGet))
	err = check.Args(func(v check.V) {
		check.OneOf(v, "Method", method, http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
		CheckOut(v, out)
		plain, err := url.PathUnescape(r.Path)
		if err != nil || !strings.HasPrefix(r.Path, "/") || strings.ContainsAny(r.Path, "?#") ||
			strings.Contains(r.Path, "//") || slices.Contains(strings.Split(plain, "/"), "..") {
			v.Addf("Path", `is %.80q; must be an escaped path from "/", with no query, "//" or ".."`, r.Path)
		}
	})
	read := method == http.MethodGet || method == http.MethodHead
	return method, RawCall(cmp.Or(r.Action, method+" "+r.Path), read, r.Idempotent), err
}

// RawCall is the call for a request given to Do, which has no operation to queue it.
func RawCall(name string, read, idempotent bool) Call {
	call := Call{Name: name, WaitOutBusy: true}
	if read {
		call.Kind = Read
	} else if idempotent {
		call.Kind = Repeatable
	}
	return call
}

// CheckOut refuses, before a write is made, a place that could not take its reply.
func CheckOut(v check.V, out any) {
	if target := reflect.ValueOf(out); out != nil && (target.Kind() != reflect.Pointer || target.IsNil()) {
		v.Addf("out", "is a %T; must be a pointer, or nil", out)
	}
}

// JSONBody encodes the Body of a request given to Do; nil gives no body.
func JSONBody(body any) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, check.Invalid("Body", "cannot be encoded as JSON: %v", err)
	}
	return encoded, check.Args(func(v check.V) {
		shape.Leaves(reflect.ValueOf(body), "Body", func(path string, leaf reflect.Value) {
			if _, secret := reflect.TypeAssert[clusterkit.Secret](leaf); secret {
				v.Addf(path, `is a Secret, which would be sent as "[redacted]"; give its Reveal()`)
			}
		})
	})
}
