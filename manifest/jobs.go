package manifest

import (
	"strings"

	"steward/manifest/internal/digest"
	"steward/manifest/unitfile"
)

// onceDigits is enough of a digest to tell the versions of one job apart.
const onceDigits = 16

// CiphertextMark is followed, in [Traits.OnceAs], by a digest of the job's ciphertexts.
const CiphertextMark = "+"

// IsJob reports whether the unit's runs end by themselves: it is a oneshot, or a timer's service.
func (u *Unit) IsJob() bool { return u.definition.isOneshot || u.content.Timed }

// Launched reports whether steward starts the unit, rather than a trigger or nothing.
func (u *Unit) Launched() bool { return u.content.Start && !u.Use.Handler }

func (b *unitBuilder) readRunOnce(word string) error {
	runOnce, err := parseBool("RunOnce", word)
	b.runOnce = &runOnce
	return err
}

// settleRunOnce gives every unit its RunOnce, and reports those that ask for it and cannot have it.
func (l *loader) settleRunOnce() {
	var pulledIn map[*unitBuilder]bool // It is made on first use, which a repository without jobs never comes to.
	for _, b := range l.units {
		if b.runOnce != nil {
			b.RunOnce = *b.runOnce
			l.checkRunOnce(b)
		} else if b.definition.isOneshot {
			if pulledIn == nil {
				pulledIn = l.pulledIn()
			}
			b.RunOnce = b.runsOnceByDefault(pulledIn[b])
		}
	}
}

// runsOnceByDefault is the default of RunOnce= for a oneshot. One that is tied to a host may be there to
// set that host up, and must then run on each machine and in each boot. One that WaitFor= names is a step of a release.
func (b *unitBuilder) runsOnceByDefault(isPulledIn bool) bool {
	isOneCopy := !b.Global && !b.Replica
	isPlaced := len(b.MachineOf)+len(b.MachineOfAll) > 0 || b.MachineID != ""
	remains := b.definition.entries.IsTrue("Service", "RemainAfterExit")
	isTiedToHost := remains || isPlaced || len(b.content.Discover) > 0 || isPulledIn
	return isOneCopy && !b.content.Triggered && (b.isAwaited || !isTiedToHost)
}

func (l *loader) checkRunOnce(b *unitBuilder) {
	switch {
	case !b.RunOnce:
	case !b.definition.isOneshot:
		l.Errorf(b.Position("RunOnce"), "remove it, or write Type=oneshot in [Service]", "RunOnce= is for a oneshot service, which %s is not", b.definition.main.Name)
	case b.Global:
		l.Errorf(b.Position("RunOnce"), "remove one of them", "RunOnce= runs a job once in the whole cluster, and Global= on every machine")
	case b.content.Triggered:
		l.Errorf(b.Position("RunOnce"), "remove it, or the trigger", "RunOnce= is set, but a trigger starts %s again and again", b.definition.main.Name)
	}
}

// pullingKeys are the settings of [Unit] by which one unit has systemd start another.
var pullingKeys = []string{"Requires", "BindsTo", "Wants", "OnFailure", "OnSuccess"}

// pulledIn finds the units that systemd starts for the sake of another of the repository.
func (l *loader) pulledIn() map[*unitBuilder]bool {
	pulled := map[*unitBuilder]bool{}
	seen := map[string]bool{}
	for _, b := range l.units {
		pulled[b] = pulled[b] || len(b.content.Install) > 0
		for _, e := range b.definition.pulls {
			for word := range strings.FieldsSeq(e.Value) {
				name, _ := b.name.Expand(unitfile.Unquote(word))
				if n := unitfile.ParseName(name); n.IsTemplate() && b.name.Templated {
					name = n.WithInstance(b.name.Instance)
				}
				if seen[name] {
					continue
				}
				seen[name] = true
				for _, other := range l.matches(e.Position, strings.ReplaceAll(name, unknownInstance, "*")) {
					pulled[other] = true
				}
			}
		}
	}
	return pulled
}

// setJobTraits labels the version of a finished unit that steward is to run once. The label leaves out
// what overlays set, or a failover could make another version of it.
func (b *unitBuilder) setJobTraits() {
	traits := &b.content.Traits
	traits.OnceAs, traits.NoRetry = "", false
	if b.RunOnce && b.content.Start {
		traits.OnceAs = b.onceLabel()
		traits.NoRetry = b.definition.entries.Last("Service", "Restart").Value == "no"
	}
}

// onceLabel stands for the version. If that has secrets, the label has their ciphertexts in a part of their own, so
// that what is learnt of those under one version holds for all.
func (b *unitBuilder) onceLabel() string {
	c := &b.content
	if len(b.secrets) == 0 {
		return c.Version[:onceDigits]
	}
	rest := digest.Fields{}.Text(b.definedAs).Text(b.plainDigest).Number(int64(c.Port)).Text(c.Artifacts.version())
	var ciphertexts digest.Fields
	for _, e := range b.secrets {
		rest = rest.Text(e.target)
		ciphertexts = ciphertexts.Text(e.asset.Digest)
	}
	return rest.Sum()[:onceDigits] + CiphertextMark + ciphertexts.Sum()[:onceDigits]
}
