package kapsule_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
	"github.com/clusterkit/clusterkit/kapsule/kapsuletest"
)

// object is recorded JSON, which these tests read without our types or the SDK's.
type object = map[string]any

// line is one recorded exchange.
type line struct {
	T        int    `json:"t"`
	Method   string `json:"method"`
	Path     string `json:"path"`
	Request  object `json:"request"`
	Status   int    `json:"status"`
	Response object `json:"response"`
}

var (
	uuid       = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	regionPart = regexp.MustCompile(`^/\w+/v1/regions/([^/]+)`)
)

func (l line) write() bool { return l.Method != http.MethodGet }

func (l line) query() url.Values {
	_, query, _ := strings.Cut(l.Path, "?")
	values, _ := url.ParseQuery(query)
	return values
}

// below is the path after the region.
func (l line) below() string {
	path, _, _ := strings.Cut(l.Path, "?")
	return regionPart.ReplaceAllString(path, "")
}

// route is such as "PATCH /pools/ID".
func (l line) route() string { return l.Method + " " + uuid.ReplaceAllString(l.below(), "ID") }

func (l line) id() string { return uuid.FindString(l.below()) }

func (l line) region() string { return regionPart.FindStringSubmatch(l.Path)[1] }

func text(o object, key string) string {
	s, _ := o[key].(string)
	return s
}

func items(o object, key string) (list []object) {
	all, _ := o[key].([]any)
	for _, item := range all {
		list = append(list, item.(object))
	}
	return list
}

func eachRecording(t *testing.T, test func(*testing.T, []line)) {
	files := testkit.Must(filepath.Glob(testkit.Shared(t, "recordings", "kapsule", "*.jsonl")))(t)
	if len(files) < 14 {
		t.Fatalf("found %d recordings; want 14", len(files))
	}
	for _, file := range files {
		testkit.Run(t, strings.TrimSuffix(filepath.Base(file), ".jsonl"), func(t *testing.T) {
			var lines []line
			for raw := range bytes.Lines(testkit.Must(os.ReadFile(file))(t)) {
				lines = append(lines, line{})
				testkit.Is(t, json.Unmarshal(raw, &lines[len(lines)-1]), nil)
			}
			test(t, lines)
		})
	}
}

// clientOf returns a client whose requests all go to handler.
func clientOf(t *testing.T, region string, handler http.HandlerFunc) *kapsule.Client {
	keys := clusterkit.Credentials{AccessKey: "made", SecretKey: clusterkit.NewSecret("up")}
	cfg := clusterkit.Config{Region: region, ProjectID: network, Credentials: keys, Endpoint: "http://recording.invalid"}
	return testkit.Must(kapsule.New(testkit.Serve(cfg, handler)))(t)
}

func answer(w http.ResponseWriter, status int, body any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func TestEveryRecordedReadDecodes(t *testing.T) {
	eachRecording(t, func(t *testing.T, lines []line) {
		for _, l := range lines {
			if l.write() {
				continue // TestReplay decodes these
			}
			c := clientOf(t, l.region(), func(w http.ResponseWriter, r *http.Request) {
				// Stand-ins for the reads that go with a node's addresses and with an ACL.
				switch asked := (line{Method: r.Method, Path: r.URL.Path}).route(); asked {
				case l.route():
					answer(w, l.Status, l.Response)
				case "GET /clusters/ID/nodes":
					answer(w, http.StatusOK, object{"total_count": 1, "nodes": []object{{"id": network, "status": "ready", "name": l.query().Get("resource_name")}}})
				default:
					answer(w, http.StatusOK, object{"id": network, "status": "ready", "project_id": network})
				}
			})
			got, want, err := decodeRead(t, c, l)
			if l.Status == http.StatusNotFound {
				testkit.Is(t, err, clusterkit.ErrNotFound)
			} else if err != nil || got != want {
				t.Errorf("%s at %d s: %v, %v; want %v", l.route(), l.T, got, err, want)
			}
		}
	})
}

// decodeRead makes the public call for a recorded read, and returns one fact of the result and of the recording.
func decodeRead(t *testing.T, c *kapsule.Client, l line) (got, want any, err error) {
	ctx, r := t.Context(), l.Response
	switch l.route() {
	case "GET /versions":
		versions, err := c.ListVersions(ctx, kapsule.ListVersionsOptions{})
		return versions[0].Name, text(items(r, "versions")[0], "name"), err
	case "GET /clusters/ID":
		info, err := c.GetCluster(ctx, l.id())
		if err != nil {
			return nil, nil, err
		}
		return info.State + info.Spec.Version + info.APIServerURL, text(r, "status") + text(r, "version") + text(r, "cluster_url"), info.Spec.Validate()
	case "GET /pools/ID":
		info, err := c.GetPool(ctx, uuid.FindString(text(r, "cluster_id")+network), l.id())
		if err != nil {
			return nil, nil, err
		}
		return fmt.Sprint(info.State, *info.Spec.Size, float64(*info.Spec.RootVolumeSizeInGB)*1e9), fmt.Sprint(r["status"], r["size"], r["root_volume_size"]), info.Spec.Validate()
	case "GET /clusters/ID/pools":
		pools, err := c.ListPools(ctx, l.id(), kapsule.ListPoolsOptions{})
		return len(pools), len(items(r, "pools")), err
	case "GET /clusters/ID/nodes":
		nodes, err := c.ListNodes(ctx, l.id(), kapsule.ListNodesOptions{})
		var ours, theirs []string
		for i, n := range items(r, "nodes") {
			ours, theirs = append(ours, nodes[i].State+nodes[i].PublicIP), append(theirs, text(n, "status")+text(n, "public_ip_v4"))
		}
		return fmt.Sprint(ours), fmt.Sprint(theirs), err
	case "GET /ips":
		nodes, err := c.ListNodes(ctx, network, kapsule.ListNodesOptions{PrivateIPs: true})
		return len(nodes[0].PrivateIPs), len(items(r, "ips")), err
	case "GET /clusters/ID/acls":
		info, err := c.GetACL(ctx, l.id())
		return len(info.Spec.ACLRules), len(items(r, "rules")), err
	case "GET /clusters/ID/kubeconfig":
		k, err := c.Kubeconfig(ctx, l.id(), kapsule.KubeconfigOptions{})
		return strings.HasPrefix(k.Token.Reveal(), "DUMMYTOKEN") && strings.Contains(k.Host, l.id()) && k.ClusterCACertificate != "", true, err
	}
	if strings.HasPrefix(l.route(), "GET /versions/") { // a call that we do not model
		var version struct{ Name string }
		err := c.Do(ctx, clusterkit.Request{Path: l.Path}, &version)
		return version.Name, text(r, "name"), err
	}
	return nil, nil, fmt.Errorf("no call is known for %s", l.route())
}

// states is what a reply says of a resource, or of each in a list.
func states(status int, body object) string {
	all := []string{text(body, "status")}
	for _, item := range slices.Concat(items(body, "pools"), items(body, "nodes")) {
		all = append(all, text(item, "status"))
	}
	slices.Sort(all)
	return fmt.Sprint(status, all)
}

// TestFakeGivesTheRecordedStates sends the fake the recorded requests. Each
// write must get the recorded answer, and the fake must then pass through the
// state of each recorded read, in the recorded order.
func TestFakeGivesTheRecordedStates(t *testing.T) {
	eachRecording(t, func(t *testing.T, lines []line) {
		srv := kapsuletest.NewServer(testkit.Virtual())
		defer srv.Close()
		cfg, ids := srv.Config(), map[string]string{}
		send := func(l line) (status int, body object) {
			path := uuid.ReplaceAllStringFunc(l.Path, func(id string) string { return ids[id] })
			req := testkit.Must(http.NewRequestWithContext(t.Context(), l.Method, srv.URL+path, bytes.NewReader(testkit.Must(json.Marshal(l.Request))(t))))(t)
			req.Header.Set("X-Auth-Token", cfg.Credentials.(clusterkit.Credentials).SecretKey.Reveal())
			resp, err := cfg.HTTPClient.Do(req)
			testkit.Is(t, err, nil)
			defer func() { _ = resp.Body.Close() }()
			testkit.Is(t, json.Unmarshal(testkit.Must(io.ReadAll(resp.Body))(t), &body), nil)
			return resp.StatusCode, body
		}
		for _, l := range lines {
			if strings.HasPrefix(l.route(), "GET /versions/") {
				continue // the patches on offer change from month to month
			}
			status, body := send(l)
			want := states(l.Status, l.Response)
			for waited := 0; !l.write() && states(status, body) != want && waited < 200; waited++ {
				time.Sleep(time.Second)
				status, body = send(l)
			}
			if got := states(status, body); got != want {
				t.Fatalf("%s at %d s: the fake gives %s; want %s\n%v", l.route(), l.T, got, want, body)
			}
			if id := text(l.Response, "id"); id != "" {
				ids[id] = text(body, "id")
				sameResource(t, l, body)
			}
		}
	})
}

// sameResource compares every recorded field but those that name or date the resource.
func sameResource(t *testing.T, l line, got object) {
	t.Helper()
	own := regexp.MustCompile(`^id$|_id$|_at$|^cluster_url$|^dns_wildcard$|^upgrade_available$`)
	delete(l.Response, "new_images_enabled") // gone from the API since the oldest recordings
	if autoscaler, ok := l.Response["autoscaler_config"].(object); ok && text(l.Response, "created_at") < "2026-05" {
		// These two defaults have changed, and the fake has the later ones.
		delete(autoscaler, "log_level")
		delete(autoscaler, "skip_nodes_with_local_storage")
	}
	if taints, ok := l.Response["taints"].([]any); ok { // two reads in a row give them in different orders
		slices.SortFunc(taints, func(a, b any) int { return strings.Compare(text(a.(object), "key"), text(b.(object), "key")) })
	}
	for _, key := range slices.Sorted(maps.Keys(l.Response)) {
		ours, has := got[key]
		if theirs := l.Response[key]; !has || !own.MatchString(key) && !holds(ours, theirs) {
			t.Errorf("%s at %d s: the fake's %s is %v; want %v", l.route(), l.T, key, ours, theirs)
		}
	}
}

// holds reports whether whole has every field of part, with the same value.
func holds(whole, part any) bool {
	fields, isObject := part.(object)
	if !isObject {
		return reflect.DeepEqual(whole, part)
	}
	within, _ := whole.(object)
	for key, value := range fields {
		if !holds(within[key], value) {
			return false
		}
	}
	return true
}
