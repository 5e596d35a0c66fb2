package manifest

// MaxMetadataKeys is the most keys that one source may set for a machine.
const MaxMetadataKeys = 256

// The limits that docs/repository.md states.
const (
	maxUnitFileSize = 1<<20 - 1 // below systemd's limit for one line, so that no line can pass it
	maxYAMLFileSize = 256 << 10
	maxTotalSize    = 64 << 20
	maxEntries      = 100_000 // files and folders looked at
	maxDepth        = 32      // folders, and YAML nesting
	maxSymlinks     = 16
	maxYAMLNodes    = 100_000 // in one file, with aliases expanded
	maxYAMLTotal    = 2_000_000
	maxReplicas     = 10_000
	maxUnits        = 200_000
	maxWords        = 1000 // in one option
	maxPresets      = 1000
	maxUnitName     = 255
	maxMachineName  = 128
	maxKey          = 128
	maxValue        = 1024
	maxProblems     = 1000
	maxAmount       = 1 << 50

	// These bound work that is the product of two things that are each within their limit.
	maxExpandedSize   = 256 << 20 // bytes of options, over all instances
	maxMatchWork      = 50_000_000
	maxSuggestionWork = 200_000
)
