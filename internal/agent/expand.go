package agent

import (
	"maps"
	"reflect"
	"time"

	"steward/executor"
	"steward/internal/commits"
	"steward/internal/record"
	"steward/internal/wake"
	"steward/manifest"
	"steward/manifest/template"
)

// reloadSettles is how long a copy gets to finish with an old list of addresses. Most daemons'
// reload commands only send a signal, and return before it has had its effect.
const reloadSettles = time.Second

// addressState is how far a copy has got with its latest list of addresses.
type addressState int

const (
	// addressesInUse is also the state of a copy that discovers nothing.
	addressesInUse addressState = iota
	addressesReloading
	addressesSettling
)

// expansion is a copy's shipped files with their templates filled in.
type expansion struct {
	// phase is that of the copy. hash and surroundings are the input.
	phase        record.Phase
	hash         string
	surroundings template.Surroundings
	// failure says why there are no files.
	shipped []manifest.Shipped
	failure record.Reason

	addresses addressState
	settledAt time.Time
}

// expand returns the expansions of the held assignment, and an event for each that has begun to fail.
// Templates run only when their input changes.
func (m Memory) expand(machine string) (map[string]expansion, []record.Event) {
	assignment := m.held.Assignment
	next := make(map[string]expansion, len(m.expansions))
	var events []record.Event
	for _, c := range assignment.Copies {
		content := m.held.Contents[m.held.Last[c.Unit]]
		if c.Phase == record.Prepare {
			content = m.held.Contents[c.Hash]
			c.Port = c.BasePort // It gets a port of its own with the grant.
		}
		if !c.Phase.NeedsContent() || content == nil || len(content.Shipped) == 0 {
			continue
		}
		fetching := content.Hash != c.Hash && m.resolved.missing[c.Unit].IsZero()
		c.Version = versionOf(content, c)
		last, in := m.expansions[c.Unit], commits.Surroundings(machine, assignment, c, content)
		// Addresses that come with an update are not worth a restart of the content that it replaces.
		unchanged := fetching && c.RestartsForAddresses || reflect.DeepEqual(last.surroundings, in)
		if last.phase == c.Phase && last.hash == content.Hash && unchanged {
			next[c.Unit] = last
			continue
		}
		e := expansion{phase: c.Phase, hash: content.Hash, surroundings: in}
		e.shipped, e.failure = commits.Expand(content, in)
		if c.Phase == record.Run && len(content.Discover) > 0 {
			e.addresses = addressesReloading
		}
		if !e.failure.IsZero() && last.failure.IsZero() {
			events = append(events, record.Event{Kind: record.TemplateBroke, Unit: c.Unit, Reason: e.failure})
		}
		next[c.Unit] = e
	}
	return next, events
}

// versionOf is the version that goes with a copy's content. Older content that stands in for the assigned
// one keeps the metadata that it had.
func versionOf(content *manifest.Content, c record.Copy) record.Version {
	switch {
	case content.Hash == c.Hash:
		return c.Version
	case c.OnTrial() && content.Hash == c.Previous.Hash:
		return *c.Previous
	}
	return record.Version{Hash: content.Hash}
}

// settle notes the copies that have loaded their addresses. The status must account for the latest goal.
func (m Memory) settle(status executor.Status, now time.Time, again *wake.Deadline) map[string]expansion {
	next := maps.Clone(m.expansions)
	for unit, e := range next {
		if e.addresses == addressesInUse || installed(status, unit).Reloading {
			continue
		}
		if e.addresses == addressesReloading {
			e.addresses = addressesSettling
			e.settledAt = now.Add(reloadSettles)
		}
		if again.Reached(e.settledAt, now) {
			e.addresses = addressesInUse
		}
		next[unit] = e
	}
	return next
}
