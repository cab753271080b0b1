package clusterkit_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/testkit"
)

type renamed struct {
	SubnetIDs    []string `json:"subnetIds,omitzero" terraform:"worker_subnet_ids,subnet_id"`
	PodSubnetIDs []string `json:"podSubnetIds,omitzero"`
	Disks        []disk   `json:"disks,omitzero" terraform:"disk"`
	Root         *disk    `json:"root,omitzero" terraform:"boot,root_size=size"`
	Address      string   `json:"eipId,omitzero" terraform:"eip_ids"`
	MaxSize      *int     `json:"maxSize,omitzero"`
	Policies     []string `json:"policies,omitzero"`
	IPv4Range    string   `json:"ipv4Range,omitzero"`
}

func TestDecodeTakesTerraformsNames(t *testing.T) {
	for text, want := range map[string]renamed{
		"worker_subnet_ids: [a]":                   {SubnetIDs: []string{"a"}},
		"subnet_id: a":                             {SubnetIDs: []string{"a"}},
		"subnet_id: ''":                            {},
		"subnet_ids: [a]\nworker_subnet_ids: [a]":  {SubnetIDs: []string{"a"}},
		"subnet_ids: [a]\nworker_subnet_ids: []":   {SubnetIDs: []string{"a"}},
		"subnet_ids: null\nworker_subnet_ids: [a]": {SubnetIDs: []string{"a"}},
		"<<: {subnet_ids: [a]}\nsubnet_id: b":      {SubnetIDs: []string{"b"}},
		"<<: {subnet_id: b}\nsubnet_ids: []":       {SubnetIDs: []string{}},
		"disk: []":                                 {Disks: []disk{}},
		"disk: {size: 1}":                          {Disks: []disk{{Size: new(1)}}},
		"boot: {}\nroot_size: null":                {},
		"root_size: 1":                             {Root: &disk{Size: new(1)}},
		"root_size: 1\nroot: null":                 {Root: &disk{Size: new(1)}},
		"root_size: 1\nroot: [{category: a}]":      {Root: &disk{"a", new(1)}},
		"root_size: 1\nroot: {size: 1}\nboot: {}":  {Root: &disk{Size: new(1)}},
		"eip_ids: [a]":                             {Address: "a"},
	} {
		var got renamed
		if err := clusterkit.Decode(strings.NewReader(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestAKeyBesideABlockLeavesTheCallersBlockAlone(t *testing.T) {
	shared := &disk{"a", new(1)}
	got := renamed{Root: shared}
	testkit.Is(t, clusterkit.Decode(strings.NewReader("root_size: 2"), &got), nil)
	if *shared.Size != 1 || !reflect.DeepEqual(got.Root, &disk{"a", new(2)}) {
		t.Errorf("got %+v, and the default became %+v", got.Root, shared)
	}
}

func TestDecodeSaysWhyAKeyIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"subnet_ids: [a]\nsubnet_id: b": `subnet_id: is another name for "subnet_ids", and has another value; give only one of them (line 2)`,
		"root_size: 1\nroot: {size: 2}": `root_size: is another name for "size", and has another value`,
		"eip_ids: [a, b]":               "eip_ids: is a list of 2; must be text",
		"name_prefix: a":                "name_prefix: is a key that only Terraform can act on",
		"timeouts: {create: 1h}":        "timeouts: is a key that only Terraform can act on",
		"billing_mode: 1":               "set chargingMode",
		"support_istio: true":           "that no spec has a field for",
		"status: ready":                 "the service reports it",
		"policy: [a]":                   `did you mean "policies"?`,
		"root_sise: 1":                  `did you mean "root.size"?`,
		"{\n\"maxSiez\": 1}":            `did you mean "maxSize"? (line 2)`,
		// None of these is a slip of the fingers.
		"min_size: 1":            "is not a known key (line 1)",
		"master_subnet_ids: [a]": "is not a known key (line 1)",
		"ipv6_range: a":          "is not a known key (line 1)",
		"eip_ip: a":              "is not a known key (line 1)",
	} {
		err := clusterkit.Decode(strings.NewReader(text), &renamed{})
		if !errors.Is(err, clusterkit.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want ErrInvalid with %q", text, err, want)
		}
	}
}
