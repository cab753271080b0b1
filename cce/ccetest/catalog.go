package ccetest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/clusterkit/clusterkit/internal/fake"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	latestVersion   = "v1.33"
	platformVersion = "cce.5.0"
)

var versionPattern = regexp.MustCompile(`^v1\.(2[5-9]|3[0-9])(\.\d+)?(-r\d+)?$`)

// exactVersion completes a version with the newest patch, or is "" for one that is not on offer.
func exactVersion(version string) string {
	parts := versionPattern.FindStringSubmatch(version)
	if parts == nil {
		return ""
	}
	return "v1." + parts[1] + cmp.Or(parts[2], ".10") + cmp.Or(parts[3], "-r20")
}

func minorOf(exact string) int {
	minor, _ := strconv.Atoi(versionPattern.FindStringSubmatch(exact)[1]) // the pattern holds digits
	return minor
}

// setVersion keeps the patch out of the cluster's own spec; only its upgrade info tells that.
func (c *cluster) setVersion(exact string) {
	c.Exact, c.Wire.Spec.Version = exact, fmt.Sprint("v1.", minorOf(exact))
}

// targets are the newest patch, or from that the next minor.
func (c *cluster) targets() []string {
	if newest := exactVersion(c.Wire.Spec.Version); newest != c.Exact {
		return []string{newest}
	}
	return fake.Where([]string{exactVersion(fmt.Sprint("v1.", minorOf(c.Exact)+1))}, func(v string) bool { return v != "" })
}

func (s *Server) listUpgradePaths(*fake.Request) fake.Reply {
	type path struct {
		Version  string   `json:"version"`
		Platform string   `json:"platformVersion"`
		Targets  []string `json:"targetVersions"`
	}
	var paths []path
	for minor := 25; minor <= minorOf(latestVersion); minor++ {
		var c cluster
		c.setVersion(exactVersion(fmt.Sprint("v1.", minor)))
		paths = append(paths, path{c.Wire.Spec.Version, platformVersion, c.targets()})
	}
	return s.ok(map[string][]path{"upgradePaths": paths})
}

type wireTemplate struct {
	wireType
	Metadata wireMetadata `json:"metadata"`
	Spec     struct {
		Required    bool          `json:"require"`
		Description string        `json:"description"`
		Versions    []wireVersion `json:"versions"`
	} `json:"spec"`
}

type wireVersion struct {
	Version string `json:"version"`
	Stable  bool   `json:"stable"`
	Input   struct {
		Basic      params `json:"basic,omitzero"`
		Parameters values `json:"parameters,omitzero"`
	} `json:"input"`
	Supports []wireSupport `json:"supportVersions,omitzero"`
}

type wireSupport struct {
	Type     string   `json:"clusterType"`
	Versions []string `json:"clusterVersion"`
}

// templates are a few of the real names, oldest version first, with made-up defaults.
func templates() []wireTemplate {
	const everyVersion = `v1\.(2[5-9]|3\d).*`
	template := func(name string, required bool, custom params, versionsAndClusters ...string) wireTemplate {
		t := wireTemplate{wireType: typed("Addon"), Metadata: wireMetadata{Name: name, Created: "2025-01-01T00:00:00Z"}}
		t.Spec.Required, t.Spec.Description = required, "The "+name+" add-on"
		for pair := range slices.Chunk(versionsAndClusters, 2) {
			v := wireVersion{Version: pair[0], Stable: true, Supports: []wireSupport{{"VirtualMachine", pair[1:]}}}
			v.Input.Basic = params{"swr_addr": []byte(`"swr.` + region + `.myhuaweicloud.com"`), "image_version": []byte(`"` + pair[0] + `"`)}
			v.Input.Parameters = values{
				"custom":  custom,
				"flavor1": {"name": []byte(`"Single"`), "replicas": []byte("1")},
				"flavor2": {"name": []byte(`"HA"`), "replicas": []byte("2")},
			}
			t.Spec.Versions = append(t.Spec.Versions, v)
		}
		return t
	}
	zones := params{"multiAZEnabled": []byte("false")}
	return []wireTemplate{
		template("coredns", true, zones, "1.29.4", everyVersion, "1.30.33", everyVersion),
		template("everest", true, zones, "2.4.75", everyVersion),
		template("metrics-server", false, zones, "1.3.60", everyVersion, "1.3.68", everyVersion),
		template("autoscaler", false, params{"scaleDownEnabled": []byte("false"), "scaleDownUnneededTime": []byte("10"), "expander": []byte(`"priority"`)},
			"1.31.8", `v1\.31.*`, "1.32.5", `v1\.32.*`),
	}
}

// versionOf returns a template's version and the later ones. One that is not listed has no defaults.
func versionOf(template, version string) (found wireVersion, later []string) {
	for _, t := range templates() {
		at := slices.IndexFunc(t.Spec.Versions, func(v wireVersion) bool { return v.Version == version })
		if t.Metadata.Name == template && at >= 0 {
			return t.Spec.Versions[at], shape.Map(t.Spec.Versions[at+1:], func(v wireVersion) string { return v.Version })
		}
	}
	return wireVersion{Version: version}, nil
}

func (s *Server) listTemplates(r *fake.Request) fake.Reply {
	name := r.Query.Get("addon_template_name")
	return s.ok(wireList[wireTemplate]{typed("Addon"), fake.Where(templates(), func(t wireTemplate) bool { return name == "" || t.Metadata.Name == name })})
}
