package install

import (
	"strings"

	"steward/manifest"
	"steward/manifest/unitfile"
)

// systemd forgets an inactive unit at once, so a oneshot that has succeeded looks like one that never began.
// A ticket tells them apart for a stewardd that was away meanwhile. It is an empty file that steward makes
// before a start and names as the unit's PIDFile=, which systemd deletes when a run ends.

const ticketDir = runtimeDir + "/tickets"

// ticketPath has a digest for a name, since that needs no escaping in a unit file.
func ticketPath(name string) string { return ticketDir + "/" + digestOf([]byte(name)) }

// ticketSettings gives a ticket to a oneshot that steward launches, unless it has a PIDFile= of its own.
func ticketSettings(c *manifest.Content) []unitfile.Setting {
	if !c.Start || !c.MayHave("oneshot") || !c.IsOneshot() || c.Entries().Last("Service", "PIDFile").Value != "" {
		return nil
	}
	return []unitfile.Setting{
		{Section: "Service", Key: "PIDFile", Value: ticketPath(c.Name)},
		// systemd passes the path on to the commands, which may have another use for that variable.
		{Section: "Service", Key: "UnsetEnvironment", Value: "PIDFILE=" + ticketPath(c.Name)},
	}
}

// TakesTickets reports whether systemd deletes the copy's ticket at the end of a run.
func (r *Record) TakesTickets() bool { return strings.Contains(r.DropIn, "\nPIDFile="+ticketDir+"/") }

// IssueTicket must come before a start, and before the record says that there has been one.
func (s *Store) IssueTicket(name string) error { return write(s.at(ticketPath(name)), nil, 0o600) }

// HasUnusedTicket reports whether no run has ended since a copy's ticket was issued.
func (s *Store) HasUnusedTicket(name string) bool { return s.exists(ticketPath(name)) }
