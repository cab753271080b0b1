package clusterkit_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
	"github.com/clusterkit/clusterkit/kapsule"
)

func ExampleEncode() {
	err := clusterkit.Encode(os.Stdout, kapsule.Pool{
		Name: "web", NodeType: "PRO2-S", Size: new(0), Tags: []string{},
		Labels: map[string]string{"release": "1.30", "public": "no"},
		Taints: []kapsule.Taint{{Key: "gpu"}},
	})
	fmt.Println(err)
	// Output:
	// name: web
	// nodeType: PRO2-S
	// size: 0
	// tags: []
	// labels:
	//   public: "no"
	//   release: "1.30"
	// taints:
	//   - key: gpu
	// <nil>
}

func TestWhatEncodeWritesDecodesTheSame(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		" ", "\n", "\t", "\r", "\r\n", "\u0085", "\u2028", "\u00a0", "\ufeff", "\x00", "#", ":", "-", "?", "'", `"`, `\`, "|", ">", "*", "&", "!", "%TAG",
		"[", "{", ",", "~", "null", "<<", "---", "...", "no", "1.30", "007", "a", "节点", "😀", strings.Repeat("long words ", 20),
	})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	disks := rapid.Custom(func(t *rapid.T) disk {
		return disk{text.Draw(t, "category"), rapid.Ptr(rapid.Int(), true).Draw(t, "size")}
	})
	specs := rapid.Custom(func(t *rapid.T) spec {
		s := spec{
			Name: text.Draw(t, "name"), Enabled: rapid.Ptr(rapid.Bool(), true).Draw(t, "enabled"),
			Price: rapid.Ptr(rapid.Float64(), true).Draw(t, "price"), SystemDisk: rapid.Ptr(disks, true).Draw(t, "disk"),
		}
		if rapid.Bool().Draw(t, "with lists") {
			s.DataDisks = append([]disk{}, rapid.SliceOfN(disks, 0, 3).Draw(t, "disks")...)
			s.Labels = rapid.MapOfN(text, text, 0, 3).Draw(t, "labels")
			s.Values, _ = json.MarshalIndent(s.Labels, "", "\t") // a map of strings always encodes
		}
		return s
	})
	for seed := range 2000 {
		want := specs.Example(seed)
		var file strings.Builder
		testkit.Is(t, clusterkit.Encode(&file, &want), nil)
		if got, err := decode(file.String()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%#v\nwas written as\n%s\nand read as\n%#v, %v", want, &file, got, err)
		}
	}
}

func TestEncodeLeavesSecretsOut(t *testing.T) {
	var file strings.Builder
	testkit.Is(t, clusterkit.Encode(&file, spec{Name: "a", Password: clusterkit.NewSecret("hunter2")}), nil)
	if file.String() != "name: a\n" {
		t.Errorf("wrote %q", &file)
	}
}

func TestEncodeRefusesWhatWouldNotComeBack(t *testing.T) {
	for want, value := range map[string]any{
		"cannot be made from <nil>":                 nil,
		"cannot be made from *clusterkit_test.spec": (*spec)(nil),
		"dataDisks[0].category: is not valid UTF-8": spec{DataDisks: []disk{{Category: "\xff"}}},
		"price: is NaN":                             spec{Price: new(math.NaN())},
		"values: is not valid JSON":                 spec{Values: json.RawMessage("{")},
	} {
		var file strings.Builder
		err := clusterkit.Encode(&file, value)
		testkit.Is(t, err, clusterkit.ErrInvalid)
		if testkit.Says(t, err.Error(), want); file.Len() > 0 {
			t.Errorf("wrote %q all the same", &file)
		}
	}
	_, closed := io.Pipe()
	testkit.Is(t, closed.Close(), nil)
	testkit.Is(t, clusterkit.Encode(closed, spec{}), io.ErrClosedPipe)
}
