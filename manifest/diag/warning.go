package diag

// WarningName names a kind of warning. Repositories quote it to silence one, so it never changes.
type WarningName string

// The warnings. docs/repository.md describes each.
const (
	IgnoredSetting     WarningName = "ignored-setting"
	DoubtfulValue      WarningName = "doubtful-value"
	StaleMount         WarningName = "stale-mount"
	UnreadFile         WarningName = "unread-file"
	NoEffect           WarningName = "no-effect"
	NoInstances        WarningName = "no-instances"
	UnknownUnit        WarningName = "unknown-unit"
	UnknownRole        WarningName = "unknown-role"
	UnknownResource    WarningName = "unknown-resource"
	UnsetMetadata      WarningName = "unset-metadata"
	EmptyField         WarningName = "empty-field"
	EncryptedFile      WarningName = "encrypted-file"
	EscapesFence       WarningName = "escapes-fence"
	RestartsOnDiscover WarningName = "restarts-on-discover"
	NoMachine          WarningName = "no-machine"
	RemoteDependency   WarningName = "remote-dependency"
	StatefulReplicas   WarningName = "stateful-replicas"
	BypassesGit        WarningName = "bypasses-git"
)

// These warnings are about the others, and cannot be silenced.
const (
	BadSilencer WarningName = "bad-silencer"
	TooMany     WarningName = "too-many"
)

// SilenceableNames lists the warnings that a comment may name.
func SilenceableNames() []string {
	var names []string
	for _, name := range []WarningName{
		IgnoredSetting, UnreadFile, NoEffect, NoInstances, UnknownUnit, UnknownRole, UnknownResource, UnsetMetadata, EmptyField,
		EncryptedFile, EscapesFence, RestartsOnDiscover, NoMachine, RemoteDependency, StatefulReplicas, DoubtfulValue, StaleMount,
		BypassesGit,
	} {
		names = append(names, string(name))
	}
	return names
}
