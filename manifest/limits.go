package manifest

// The limits that docs/repository.md states.
const (
	maxUnitFileSize = 512 << 10 // below systemd's limit for one line, so that no line can pass it
	maxYAMLFileSize = 256 << 10
	maxTotalSize    = 64 << 20
	maxEntries      = 100_000 // files and folders looked at
	maxDepth        = 32      // folders, and YAML nesting
	maxSymlinks     = 16
	maxYAMLNodes    = 100_000 // in one file, with aliases expanded
	maxReplicas     = 10_000
	maxUnits        = 200_000
	maxRules        = 1000 // entries under units in one overlay
	maxFileName     = 255
	maxPolicy       = 256
	maxMachineName  = 128
	maxMetadataKeys = 256 // that one source sets for a machine
	maxKey          = 128
	maxValue        = 1024
	maxPath         = 1024
	maxShipments    = 256 // entries of Files=, and of Secrets=
	maxFileSize     = 4 << 20
	maxShippedSize  = 16 << 20 // one unit's files
	maxSecretsSize  = 1 << 20  // one unit's secrets, as in systemd
	maxTemplateSize = 128 << 10
	maxVariables    = 1000      // in one template
	maxTemplateWork = 2_000_000 // for one copy; a step is about one word of an action
	maxAmount       = 1 << 50

	// These bound work that is the product of two things that are each within their limit.
	maxWork = 20_000_000 // a step is about one match of a glob
)
