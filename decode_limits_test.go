package clusterkit_test

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/eflo"
	"github.com/clusterkit/clusterkit/emr"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

// numbered repeats a format that takes a number.
func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestDecodeRefusesTooManyItems(t *testing.T) {
	for _, text := range []string{
		"dataDisks: [" + strings.Repeat("a,", 200_000) + "]",
		"dataDisks:\n" + strings.Repeat("- a\n", 200_000),
		`{"dataDisks": [` + strings.Repeat("1,", 200_000) + "1]}",
	} {
		_, err := decode(text)
		testkit.Says(t, fmt.Sprint(err), "invalid", "more than 200,000 keys and items")
	}
	_, err := decode("%TAG !a! long\n---\nname: a")
	testkit.Says(t, fmt.Sprint(err), "invalid", "%TAG directive")
}

func TestDecodeTakesALargeCluster(t *testing.T) {
	text := "nodeGroups:\n- nodes:\n  - &base {vpcId: vpc-1, vswitchId: vsw-1}\n" + numbered("  - {<<: *base, nodeId: e01-%d, hostname: gpu-%[1]d}\n", 10_000)
	var cluster eflo.Cluster
	testkit.Is(t, clusterkit.Decode(strings.NewReader(text), &cluster), nil)
	if nodes := cluster.NodeGroups[0].Nodes; len(nodes) != 10_001 || nodes[10_000].Hostname != "gpu-9999" {
		t.Errorf("%d nodes, of which the last is %+v", len(nodes), nodes[len(nodes)-1])
	}
}

func TestASmallFileTakesLittleMemory(t *testing.T) {
	text := "nodeGroups: [&g {nodes: [" + strings.Repeat("{},", 1000) + "]}" + strings.Repeat(",*g", 500) + "]"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := clusterkit.Decode(strings.NewReader(text), &eflo.Cluster{})
	runtime.ReadMemStats(&after)
	testkit.Says(t, fmt.Sprint(err), "grows too large through aliases")
	if mb := (after.TotalAlloc - before.TotalAlloc) >> 20; mb > 32 {
		t.Errorf("allocated %d MB", mb)
	}
}

func TestAnErrorListsABoundedNumberOfFaults(t *testing.T) {
	_, decoding := decode(numbered("key%d: a\n", 1000))
	for _, err := range []error{decoding, emr.Cluster{NodeGroups: make([]emr.NodeGroup, 1000)}.Validate()} {
		invalid, _ := errors.AsType[*clusterkit.ValidationError](err)
		if invalid == nil || len(invalid.Fields) != 101 || !strings.HasSuffix(err.Error(), "; and more faults") {
			t.Errorf("got %.300v", err)
		}
	}
}

// BenchmarkDecodeAtTheLimit decodes the costliest documents that we could make.
// Each fills 8 MiB, and has as many items as are allowed unless it is to be refused.
func BenchmarkDecodeAtTheLimit(b *testing.B) {
	const size, items = 8 << 20, 199_900
	fill := func(text string) string {
		return text + "\nclusterDescription: " + strings.Repeat("a", size-len(text)-100)
	}
	args := func(value string) string { return "components: [{componentConfig: {basicArgs: " + value + "}}]" }
	documents := map[string]string{
		"labels":         fill("tags:\n" + numbered("  key%d: value\n", items)),
		"labels in JSON": `{"tags": {` + numbered(`"key%d": "some long value",`, items) + `"a": "b"}}`,
		"bare keys":      fill("tags: {" + numbered("k%d,", items) + "}"),
		"anchors":        fill("tags:\n" + numbered("  &k%d k%[1]d: &v%[1]d\n", items)),
		"nodes":          fill("nodeGroups:\n- nodes:\n" + numbered("  - nodeId: e01-%d\n    hostname: gpu\n", items/3)),
		"empty structs":  fill("nodeGroups: [" + strings.Repeat("{},", items/2) + "]"),
		"aliases":        fill("nodeGroups: [&g {nodes: [" + strings.Repeat("{nodeId: a},", 1000) + "]}" + strings.Repeat(",*g", items-4000) + "]"),
		"merges":         fill("tags: {<<: [&m {" + numbered("k%d,", items/2) + "}" + strings.Repeat(",*m", items/2) + "]}"),
		"free JSON":      fill(args("[&t " + strings.Repeat("<", 1<<20) + strings.Repeat(",*t", items) + "]")),
		"escapes":        args("[" + strings.Repeat("<", size-100) + "]"),
		"nesting":        fill(args("[" + strings.Repeat(strings.Repeat("[", 9000)+strings.Repeat("]", 9000)+",", items/9001) + "]")),
		"comments":       fill(strings.Repeat("a: b #\n#\n\n", items/5)),
		"documents":      fill(strings.Repeat("---\n", items)),
		"document ends":  "clusterName: a\n" + strings.Repeat("...\n", size/4-10),
		"long key":       "? " + strings.Repeat("A_", size/2-10),
		"long text":      args("[" + strings.Repeat("a", size-100) + "]"),
		"blank lines":    "clusterName: a" + strings.Repeat("\n", size-100),
		"too many items": "tags: [" + strings.Repeat("a,", size/2-10) + "]",
	}
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		testkit.Measure(b, name, func() error {
			err := clusterkit.Decode(strings.NewReader(documents[name]), &eflo.Cluster{})
			if err != nil && (!errors.Is(err, clusterkit.ErrInvalid) || strings.Contains(err.Error(), "8 MiB")) {
				return err
			}
			return nil
		})
	}
}
