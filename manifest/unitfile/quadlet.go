package unitfile

import (
	"slices"
	"strings"
	"sync"

	"steward/manifest/internal/strs"
)

// The kinds of Podman Quadlet file that steward runs. Podman makes a service of each.
const (
	Container Kind = ".container"
	Pod       Kind = ".pod"
	Volume    Kind = ".volume"
	Network   Kind = ".network"
	Image     Kind = ".image"
)

// quadletSections gives the section that marks each kind of Quadlet file.
var quadletSections = map[Kind]string{
	Container: "Container", Pod: "Pod", Volume: "Volume", Network: "Network", Image: "Image",
	".kube": "Kube", ".build": "Build", ".artifact": "Artifact",
}

// QuadletKinds lists the kinds that steward runs.
func QuadletKinds() []Kind { return []Kind{Container, Pod, Volume, Network, Image} }

// QuadletSection returns the section that marks a Quadlet file with this ending, or "" if it is none.
func (k Kind) QuadletSection() string { return quadletSections[k] }

// IsQuadlet reports whether k is one of [QuadletKinds].
func (k Kind) IsQuadlet() bool { return IsQuadletSection(k.QuadletSection()) }

// quadletKeyGroups has the keys of Podman 5.8. A "+" marks one whose assignments add up, until an empty one.
var quadletKeyGroups = []struct{ sections, keys string }{
	{"Quadlet", "DefaultDependencies"},
	{"Container Pod Volume Network Image", "ContainersConfModule+ GlobalArgs+ PodmanArgs+ ServiceName"},
	{"Container Pod Volume Network", "Label+"},
	{"Container Pod", `AddHost+ DNS+ DNSOption+ DNSSearch+ GIDMap+ HostName IP IP6 Network+ NetworkAlias+ PublishPort+ RemapGid+ RemapUid+
		RemapUidSize RemapUsers ShmSize StopTimeout SubGIDMap SubUIDMap UIDMap+ UserNS Volume+`},
	{"Container", `AddCapability+ AddDevice+ Annotation+ AppArmor AutoUpdate CgroupsMode ContainerName DropCapability+ Entrypoint
		Environment+ EnvironmentFile+ EnvironmentHost Exec ExposeHostPort+ Group GroupAdd+ HealthCmd HealthInterval HealthLogDestination
		HealthMaxLogCount HealthMaxLogSize HealthOnFailure HealthRetries HealthStartPeriod HealthStartupCmd HealthStartupInterval
		HealthStartupRetries HealthStartupSuccess HealthStartupTimeout HealthTimeout HttpProxy Image LogDriver LogOpt+ Mask+ Memory Mount+
		NoNewPrivileges Notify PidsLimit Pod Pull ReadOnly ReadOnlyTmpfs ReloadCmd ReloadSignal Retry RetryDelay Rootfs RunInit
		SeccompProfile Secret+ SecurityLabelDisable SecurityLabelFileType SecurityLabelLevel SecurityLabelNested SecurityLabelType
		StartWithPod StopSignal Sysctl+ Timezone Tmpfs+ Ulimit+ Unmask+ User VolatileTmp WorkingDir`},
	{"Pod", "ExitPolicy PodName"},
	{"Volume", "Copy Device Driver Group Image Options Type User VolumeName"},
	{"Network", `DNS+ DisableDNS Driver Gateway+ IPAMDriver IPRange+ IPv6 InterfaceName Internal NetworkDeleteOnStop NetworkName
		Options+ Subnet+`},
	{"Image", "AllTags Arch AuthFile CertDir Creds DecryptionKey Image ImageTag OS Policy Retry RetryDelay TLSVerify Variant"},
}

// quadletKeys says of each key of each section whether it is a list.
var quadletKeys = sync.OnceValue(func() map[string]map[string]bool {
	keys := map[string]map[string]bool{}
	for _, group := range quadletKeyGroups {
		for section := range strings.FieldsSeq(group.sections) {
			if keys[section] == nil {
				keys[section] = map[string]bool{}
			}
			for word := range strings.FieldsSeq(group.keys) {
				key, isList := strings.CutSuffix(word, "+")
				keys[section][key] = isList
			}
		}
	}
	return keys
})

// IsQuadletSection reports whether a section is for Podman's generator, and not for systemd.
func IsQuadletSection(section string) bool {
	switch section {
	case "Container", "Pod", "Volume", "Network", "Image", "Quadlet":
		return true
	}
	return false
}

// IsQuadletKey reports whether Podman is known to take a key in a section.
func IsQuadletKey(section, key string) bool {
	_, known := quadletKeys()[section][key]
	return known
}

// QuadletKeys lists all that Podman is known to take as Section.Key, in no particular order.
func QuadletKeys() []string {
	var names []string
	for section, keys := range quadletKeys() {
		for key := range keys {
			names = append(names, section+"."+key)
		}
	}
	return names
}

func quadletKeysOf(section string) []string { return strs.SortedKeys(quadletKeys()[section]) }

func isQuadletList(s Setting) bool {
	return IsQuadletSection(s.Section) && quadletKeys()[s.Section][s.Key]
}

// ForSystemd returns the entries without those of Podman's sections.
func (es Entries) ForSystemd() Entries {
	return slices.DeleteFunc(slices.Clone(es), func(e Entry) bool { return IsQuadletSection(e.Section) })
}
