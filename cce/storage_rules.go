package cce

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const managedGroup = "vgpaas"

// Only its family tells whether a flavor has local disks. The disk-intensive and
// ultra-high I/O ones do; their Kunpeng and AMD kin, and bare metal, may.
var (
	hasLocalDisks     = regexp.MustCompile(`^(d|i|ir)\d`)
	mayHaveLocalDisks = regexp.MustCompile(`^([ak]?(d|i|ir)\d|physical\.)`)
)

func (p *NodePool) checkVolumes(v check.V) {
	bareMetal := p.Type == "ElasticBMS"
	if p.RootVolume != nil {
		p.RootVolume.check(v.At("rootVolume"), 20, 1024, bareMetal)
	}
	v.MaxItems("dataVolumes", len(p.DataVolumes), 16)
	for i, volume := range p.DataVolumes {
		smallest := 100
		if p.Storage != nil || !v.Whole() {
			smallest = 10
		}
		volume.check(v.Item("dataVolumes", i), smallest, 32768, bareMetal)
	}
	if p.Storage != nil && (p.DataVolumes != nil || v.Creating()) {
		p.Storage.checkSelected(v.At("storage"), p.DataVolumes)
	}
	if !v.Creating() {
		return
	}
	v.Required("rootVolume", p.RootVolume != nil)
	elsewhere := slices.ContainsFunc(shape.Value(p.Storage).Selectors, func(s StorageSelector) bool { return s.Type == "local" || s.Type == "system" })
	if len(p.DataVolumes) == 0 && !elsewhere && !mayHaveLocalDisks.MatchString(p.FlavorID) {
		v.Addf("dataVolumes", `is required, unless the flavor has local disks or storage has a "local" or "system" selector`)
	}
	if len(p.DataVolumes) > 0 && p.Storage == nil && hasLocalDisks.MatchString(p.FlavorID) {
		v.Addf("storage", "is required to mix dataVolumes with the local disks of the flavor %s", p.FlavorID)
	}
}

func (d *Volume) check(v check.V, smallest, largest int, bareMetal bool) {
	v.Required("size", d.Size != nil)
	v.Required("volumetype", d.VolumeType != "")
	check.Range(v, "size", d.Size, smallest, largest)
	kind := VolumeType(strings.ToUpper(string(d.VolumeType)))
	known := slices.Contains([]VolumeType{"SATA", VolumeSAS, VolumeSSD, VolumeGPSSD, VolumeESSD, VolumeGPSSD2, VolumeESSD2}, kind)
	provisioned := func(field string, value *int, needed bool) {
		check.AtLeast(v, field, value, 1)
		if needed && value == nil && v.Whole() {
			v.Addf(field, "is required for the volumetype %s", kind)
		} else if !needed && value != nil && known {
			v.Addf(field, "is %d; must be unset for the volumetype %s", *value, kind)
		}
	}
	provisioned("iops", d.IOPS, kind == VolumeGPSSD2 || kind == VolumeESSD2)
	provisioned("throughput", d.Throughput, kind == VolumeGPSSD2)
	if bareMetal && v.Whole() && !shape.Value(d.HWPassthrough) {
		v.Addf("hwPassthrough", "must be true in an ElasticBMS pool")
	}
}

func (s *Storage) check(v check.V, os string) {
	if s == nil {
		return
	}
	v.Required("selectors", len(s.Selectors) > 0)
	v.Required("groups", len(s.Groups) > 0)
	check.Unique(v, "selectors", "name", s.Selectors, func(s StorageSelector) string { return s.Name })
	check.Unique(v, "groups", "name", s.Groups, func(g StorageGroup) string { return g.Name })
	local := 0
	for i, selector := range s.Selectors {
		selector.check(v.Item("selectors", i))
		if selector.Type == "local" {
			if local++; local > 1 {
				v.Index("selectors", i).Addf("type", `is "local" too; only one selector may be`)
			}
		}
	}
	managed := 0
	for i, g := range s.Groups {
		g.check(v.Item("groups", i), os == "" && v.Creating())
		if shape.Value(g.CCEManaged) {
			managed++
		}
	}
	if len(s.Groups) > 0 && managed != 1 {
		v.Addf("groups", "has %d groups that are cceManaged; must have exactly one, named %s", managed, managedGroup)
	}
	if s.Selectors != nil {
		s.checkReferences(v)
	}
}

func (s *Storage) checkReferences(v check.V) {
	selectors := shape.Index(s.Selectors, func(s StorageSelector) string { return s.Name })
	servedBy := map[string]string{}
	for i, g := range s.Groups {
		for j, name := range g.SelectorNames {
			v := v.Index("groups", i).Index("selectorNames", j)
			selector, exists := selectors[name]
			switch other, taken := servedBy[name]; {
			case !exists:
				v.Addf("", "is %.80q; must be the name of a selector", name)
			case taken:
				v.Addf("", "is %.80q, which serves the group %.80q; a selector serves one group", name, other)
			case selector.Type == "system" && len(g.SelectorNames) > 1:
				v.Addf("", "is %.80q, a system selector, which must be alone in its group", name)
			}
			servedBy[name] = g.Name
		}
	}
}

// checkSelected lets each selector take its disks in turn, as CCE does.
func (s *Storage) checkSelected(v check.V, volumes []Volume) {
	free := slices.Clone(volumes)
	for i, selector := range s.Selectors {
		if !passes(selector.Type, "evs") {
			continue
		}
		count, found := shape.Value(selector.MatchLabelCount), 0
		free = slices.DeleteFunc(free, func(d Volume) bool {
			taken := selector.matches(d) && (count == 0 || found < count)
			if taken {
				found++
			}
			return taken
		})
		if needed := max(count, 1); found < needed {
			v.Index("selectors", i).Addf("", "matches %d of the dataVolumes that earlier selectors leave; must match %d, so change both together", found, needed)
		}
	}
}

func (s StorageSelector) matches(d Volume) bool {
	return (s.MatchLabelSize == nil || *s.MatchLabelSize == shape.Value(d.Size)) &&
		(s.MatchLabelVolumeType == "" || strings.EqualFold(string(s.MatchLabelVolumeType), string(d.VolumeType))) &&
		(shape.Value(s.MatchLabelMetadataEncrypted) == 0 || d.KMSKeyID != "") &&
		passes(s.MatchLabelMetadataCmkid, d.KMSKeyID)
}

func (s StorageSelector) check(v check.V) {
	v.Required("name", s.Name != "")
	check.OneOf(v, "type", s.Type, "evs", "local", "system")
	check.AtLeast(v, "matchLabelSize", s.MatchLabelSize, 1)
	check.AtLeast(v, "matchLabelCount", s.MatchLabelCount, 1)
	check.Range(v, "matchLabelMetadataEncrypted", s.MatchLabelMetadataEncrypted, 0, 1)
	if key := s.MatchLabelMetadataCmkid; key != "" && len(key) != 36 {
		v.Addf("matchLabelMetadataCmkid", "is %.80q; must be a key's ID, of 36 characters", key)
	}
}

func (g StorageGroup) check(v check.V, lacksOS bool) {
	v.Required("name", g.Name != "")
	v.Required("selectorNames", len(g.SelectorNames) > 0)
	v.Required("virtualSpaces", len(g.VirtualSpaces) > 0)
	if shape.Value(g.CCEManaged) && g.Name != managedGroup {
		v.Addf("name", "is %.80q; the cceManaged group must be named %s", g.Name, managedGroup)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(g.VirtualSpaces, func(s VirtualSpace) bool { return s.Name == name })
	}
	if has("share") && (has("kubernetes") || has("runtime")) {
		v.Addf("virtualSpaces", `has "share" beside "kubernetes" or "runtime", for both of which it stands`)
	}
	if has("share") && lacksOS {
		v.Addf("virtualSpaces", `has "share", which needs an explicit os`)
	}
	total := 0
	for i, space := range g.VirtualSpaces {
		total += space.check(v.Item("virtualSpaces", i))
	}
	if total > 100 {
		v.Addf("virtualSpaces", "add up to %d%%; must be at most 100%%", total)
	}
}

// check returns the space's size.
func (s VirtualSpace) check(v check.V) (percent int) {
	v.Required("name", s.Name != "")
	check.OneOf(v, "name", s.Name, "kubernetes", "runtime", "user", "share")
	check.OneOf(v, "lvmLvType", s.LVMLVType, "linear", "striped")
	check.OneOf(v, "runtimeLvType", s.RuntimeLVType, "linear", "striped")
	if s.LVMPath != "" && (s.Name != "user" || !strings.HasPrefix(s.LVMPath, "/")) {
		v.Addf("lvmPath", `is %.80q; must be an absolute path, and is only for a "user" space`, s.LVMPath)
	}
	if s.RuntimeLVType != "" && s.Name != "runtime" {
		v.Addf("runtimeLvType", `is %.80q; it is only for the "runtime" space`, s.RuntimeLVType)
	}
	digits, marked := strings.CutSuffix(s.Size, "%")
	if percent = shape.Value(numberOf(digits)); !marked || percent < 1 || percent > 100 {
		v.Addf("size", `is %.80q; must be from "1%%" to "100%%"`, s.Size)
		return 0
	}
	return percent
}
