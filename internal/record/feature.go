package record

import "slices"

// Feature is something that a stewardd supports and that the first release did not. Machines record
// their features, so that nothing is asked of one that cannot do it.
type Feature string

const (
	// Compression is the reading of records that are compressed to fit in etcd.
	Compression Feature = "compression"
	// KeepsOutcomes is the writing of [Outcomes], when the machine leads.
	KeepsOutcomes Feature = "outcomes"
	// RunsJobs is the running of a job whose Copy.Restart rises, and the reporting of its [Answer].
	RunsJobs Feature = "runs-jobs"
	// PinnedInputs is the filling in of a copy's templates from [Version.Reads] and [Copy.Addresses].
	PinnedInputs Feature = "pinned-inputs"
)

// Features is a sorted set.
type Features []Feature

// firstOptions are the unit options of the first release. The list never changes: any other option
// is a feature, named as it is written in a unit file.
var firstOptions = []string{
	"Conflicts", "Discover", "Failover", "Files", "Global", "HealthCheck", "HealthDeadline", "HealthyAfter", "Instances",
	"Labels", "MachineID", "MachineMetadata", "MachineOf", "MachineOfAll", "MaxUnavailable", "OnChange", "PlacementMetadata",
	"Port", "Replaces", "Replicas", "Resources", "Role", "Rollback", "Secrets", "Spread", "State", "TakeOver",
}

// OptionFeatures returns the features that it takes to understand some unit options.
func OptionFeatures(options []string) Features {
	var features Features
	for _, option := range options {
		if !slices.Contains(firstOptions, option) {
			features = features.With(Feature(option + "="))
		}
	}
	return features
}

// Has reports whether the set has a feature.
func (f Features) Has(feature Feature) bool { return slices.Contains(f, feature) }

// With returns the set with one more feature.
func (f Features) With(feature Feature) Features {
	i, found := slices.BinarySearch(f, feature)
	if found {
		return f
	}
	return slices.Insert(slices.Clone(f), i, feature)
}

// Without returns the features of f that other lacks.
func (f Features) Without(other Features) Features {
	var rest Features
	for _, feature := range f {
		if !other.Has(feature) {
			rest = append(rest, feature)
		}
	}
	return rest
}

// Names lists the features as the subjects of a reason.
func (f Features) Names() []string {
	names := make([]string, len(f))
	for i, feature := range f {
		names[i] = string(feature)
	}
	return names
}
