package cce

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

const (
	maxLabels       = 20 // and as many taints
	maxScriptLength = 10_240
	allowedSymbols  = "!@$%^-_=+[{}]:,./?~#*"
	loginName       = "root"
	nameFromNode    = "cceNodeName"
	plainRuntime    = "runc"
)

var (
	namePattern       = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)
	nodeNamePattern   = regexp.MustCompile(`^[a-z]([a-z0-9.-]*[a-z0-9.])?$`)
	namePrefixPattern = regexp.MustCompile(`^[a-z][a-z0-9.-]*$`)
	nameSuffixPattern = regexp.MustCompile(`^[a-z0-9.-]*[a-z0-9]$`)
	labelKeyPattern   = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
	labelValuePattern = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
	conditionPattern  = regexp.MustCompile(`^[A-Za-z0-9]{1,20}(:[1-9][0-9]?m)?$`)
)

func checkName(v check.V, field, name string, longest int) {
	v.Match(field, name, namePattern, "of a-z, 0-9 and '-', with a letter first and no '-' last")
	v.MaxLen(field, name, longest)
}

func checkNodeName(v check.V, name string) {
	v.Match("name", name, nodeNamePattern, "of a-z, 0-9, '-' and '.', with a letter first and no '-' last")
	v.MaxLen("name", name, 56)
}

// checkInstallation holds the rules of what pools, nodes and attached nodes all put on a server.
func (p *NodePool) checkInstallation(v check.V) {
	checkLogin(v, p.KeyPair, p.Password)
	if v.Creating() && p.KeyPair == "" && p.Password.IsZero() {
		v.Addf("keyPair", "is required, unless password is set")
	}
	check.OneOf(v, "runtime", p.Runtime, "containerd", "docker")
	if p.Runtime == "docker" && !passes(p.RuntimeClass, plainRuntime) {
		v.Addf("runtimeClass", "is %.80q, which needs the runtime containerd", p.RuntimeClass)
	}
	p.Storage.check(v.At("storage"), p.OS)
	check.OneOf(v, "hostnameConfig.type", shape.Value(p.HostnameConfig).Type, "privateIp", nameFromNode)
	p.checkLabels(v)
	for _, key := range slices.Sorted(maps.Keys(p.Tags)) {
		if key == "" || reservedTag(key) {
			v.Addf("tags", "has the key %.80q; must not be empty or start with CCE-, _sys_ or __type_baremetal", key)
		}
	}
	v.MaxItems("initializedConditions", len(p.InitializedConditions), 2)
	for i, condition := range p.InitializedConditions {
		v.Index("initializedConditions", i).Match("", condition, conditionPattern, `1 to 20 letters and digits, and perhaps a time-out from ":1m" to ":99m"`)
	}
}

func (p *NodePool) checkLabels(v check.V) {
	const word = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends"
	v.MaxItems("labels", len(p.Labels), maxLabels)
	for _, key := range slices.Sorted(maps.Keys(p.Labels)) {
		if !labelKeyPattern.MatchString(key) {
			v.Addf("labels", "has the key %.80q; must be %s, after an optional DNS prefix", key, word)
		}
		v.At("labels").Match(key, p.Labels[key], labelValuePattern, word)
	}
	v.MaxItems("taints", len(p.Taints), maxLabels)
	for i, t := range p.Taints {
		v := v.Item("taints", i)
		v.Taint(t.Key, t.Effect)
		v.Required("effect", t.Effect != "")
		v.Match("key", t.Key, labelKeyPattern, word+", after an optional DNS prefix")
		v.Match("value", t.Value, labelValuePattern, word)
	}
}

// checkLogin is the only check that a password gets: CCE sees just its hash.
func checkLogin(v check.V, keyPair string, password clusterkit.Secret) {
	v.Exclusive(map[string]bool{"keyPair": keyPair != "", "password": !password.IsZero()})
	text, kinds := password.Reveal(), 0
	if text == "" || isHashed(text) {
		return
	}
	for _, isKind := range []func(rune) bool{unicode.IsUpper, unicode.IsLower, unicode.IsDigit, func(r rune) bool { return strings.ContainsRune(allowedSymbols, r) }} {
		if strings.ContainsFunc(text, isKind) {
			kinds++
		}
	}
	if length := utf8.RuneCountInString(text); length < 8 || length > 26 || kinds < 3 {
		v.Addf("password", "must be plain text of 8 to 26 characters, with three of upper case, lower case, digits and %s", allowedSymbols)
	}
	if strings.Contains(text, loginName) || strings.Contains(text, "toor") {
		v.Addf("password", "must not hold the user's name, forwards or backwards")
	}
}

func checkScripts(v check.V, before, after string) {
	if length := len(encodeText(before)) + len(encodeText(after)); length > maxScriptLength {
		field := "preinstall"
		if len(after) > len(before) {
			field = "postinstall"
		}
		v.Addf(field, "makes the two scripts %d characters long in Base64; must be at most %d together", length, maxScriptLength)
	}
}

func (p *PublicIP) check(v check.V, mode ChargingMode) {
	if p == nil {
		return
	}
	v.Required("iptype", p.IPType != "")
	v.Required("bandwidthSize", p.BandwidthSize != nil)
	check.AtLeast(v, "bandwidthSize", p.BandwidthSize, 1)
	check.OneOf(v, "bandwidthChargeMode", p.BandwidthChargeMode, "bandwidth", "traffic")
	if p.BandwidthChargeMode == "traffic" && mode == PrePaid {
		v.Addf("bandwidthChargeMode", `is "traffic", which needs the chargingMode %s`, PostPaid)
	}
}

func checkLimits(v check.V, runtimeClass string, maxPods, dockerBaseSize *int) {
	mostPods := 256
	if runtimeClass == "kuasar-vmm" || runtimeClass == "" && !v.Creating() { // the resource may have that class
		mostPods = 1024
	}
	check.Range(v, "maxPods", maxPods, 16, mostPods)
	check.Range(v, "dockerBaseSize", shape.NonZero(shape.Value(dockerBaseSize)), 10, 500)
}

func (e *NodeExtendParams) check(v check.V, runtimeClass string, mode ChargingMode) {
	if e == nil {
		return
	}
	checkLimits(v, runtimeClass, e.MaxPods, e.DockerBaseSize)
	checkScripts(v, shape.Value(e.Preinstall), shape.Value(e.Postinstall))
	check.AtLeast(v, "kubeReservedMem", e.KubeReservedMem, 0)
	check.AtLeast(v, "systemReservedMem", e.SystemReservedMem, 0)
	check.AtLeast(v, "spotPrice", e.SpotPrice, 0)
	check.OneOf(v, "securityReinforcementType", e.SecurityReinforcementType, "cybersecurity", "null")
	check.OneOf(v, "marketType", e.MarketType, "spot")
	if e.MarketType != "" && mode == PrePaid {
		v.Addf("marketType", "is %q, which needs the chargingMode %s", e.MarketType, PostPaid)
	}
	if v.Whole() && e.SpotPrice != nil && e.MarketType == "" {
		v.Addf("spotPrice", `is set, which needs the marketType "spot"`)
	}
}
