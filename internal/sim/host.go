package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"steward/internal/fence"
	"steward/internal/record"
	"steward/internal/sim/history"
)

// diskState is what a host's disk can do.
type diskState int

const (
	diskSound diskState = iota
	// diskFull can remove files and not write them.
	diskFull
	diskReadOnly
)

// host is one machine.
type host struct {
	w     *world
	name  string
	index int
	// installs counts the times that it was set up afresh. boot is the ID of its latest boot.
	installs int
	boot     string
	upgraded bool
	// foreign are the units that the host has of its own.
	foreign []string
	// keyless says that it can decrypt no secret. tier is in its own metadata.
	keyless bool
	tier    string

	// These are on its disk. clone says, by position, which commits it has.
	disk  diskState
	saved record.Saved
	clone []bool
	// stamps has the last trigger of each timer that it has had.
	stamps map[string]time.Time
	// endedBoots are those that it has a mark of.
	endedBoots []string

	// These count the faults in force on its network. A deaf host's requests arrive, and their answers do not.
	cuts, deafness, lags, gitCuts int

	// fullRuns counts the faults in force that fill /run.
	fullRuns int

	// systemd is nil while the host is off, and daemon while stewardd is not running.
	systemd *systemd
	daemon  *daemon
	// lastReport is the one under /run.
	lastReport record.Report
}

func newHost(w *world, index int) *host {
	return &host{w: w, name: fmt.Sprint("m", index), index: index, stamps: map[string]time.Time{}, upgraded: w.chance(70)}
}

// id is the machine ID.
func (h *host) id() string { return fmt.Sprintf("%04x%04x%024x", h.index, h.installs, 0) }

func (h *host) isServer() bool { return h.index < h.w.servers }

// fenceDelay is the default of stewardd's --fence-delay.
func (h *host) fenceDelay() time.Duration {
	if h.w.servers == 1 {
		return 5 * time.Minute
	}
	return 10 * time.Second
}

// instant is the time on the host's boot clock.
func (h *host) instant() fence.Instant { return fence.Instant(h.w.elapsed) }

// readSaved is the saved assignment as it comes back from the disk.
func (h *host) readSaved() record.Saved {
	var saved record.Saved
	data, err := json.Marshal(h.saved)
	if err = errors.Join(err, json.Unmarshal(data, &saved)); err != nil {
		panic(err)
	}
	return saved
}

func (h *host) powerOn() {
	if h.systemd != nil {
		return
	}
	h.w.logf(h.name, "boots")
	h.w.boots++
	h.boot = fmt.Sprint(h.w.boots)
	h.systemd = newSystemd(h)
	h.lastReport = record.Report{}
	h.startDaemon()
}

func (h *host) powerOff() {
	if h.systemd == nil {
		return
	}
	h.w.logf(h.name, "is off")
	h.killDaemon()
	h.systemd.halt(history.PowerOff)
	h.systemd = nil
}

func (h *host) startDaemon() {
	if h.systemd == nil || h.daemon != nil {
		return
	}
	h.w.logf(h.name, "starts stewardd")
	h.daemon = newDaemon(h)
	h.w.store.checkQuorum()
	h.daemon.start()
}

func (h *host) killDaemon() {
	if h.daemon == nil {
		return
	}
	h.w.logf(h.name, "stewardd ends")
	h.daemon.dead = true
	h.daemon = nil
	h.systemd.disconnect()
	h.w.store.checkQuorum()
}
