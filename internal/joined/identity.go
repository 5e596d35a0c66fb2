// Package joined is a host's side of joining by token: its key and its certificate, and keeping up with the servers.
package joined

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"

	"steward/internal/clusterkey"
	"steward/internal/enrol"
	"steward/internal/statefile"
)

// identity is what a host keeps on disk. Its key is saved before any server hears of it.
type identity struct {
	// MachineID tells this host from one that boots a copy of its disk.
	MachineID string `json:"machineID"`
	Seed      []byte `json:"seed"`
	// Name, and what follows, are zero until the host has been admitted.
	Name string `json:"name,omitempty"`
	enrol.Welcome
	// TokenHash is that of the last token whose servers have welcomed the host.
	TokenHash string `json:"tokenHash,omitempty"`
}

func (id identity) isAdmitted() bool { return len(id.Certificate) > 0 }

func (id identity) privateKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(id.Seed) }

func identityFile(stateDir string) statefile.File[identity] {
	return statefile.File[identity]{Path: filepath.Join(stateDir, enrol.IdentityFile), Format: 1}
}

// readIdentity returns the host's identity. It is zero if the file is missing or damaged, or is another host's.
func readIdentity(stateDir, machineID string, log *slog.Logger) (identity, error) {
	id, err := identityFile(stateDir).Load()
	switch {
	case errors.Is(err, statefile.ErrDamaged):
		log.Error("this host has lost its own key", "reason", err)
	case err != nil:
		return id, err
	case id.MachineID == machineID && len(id.Seed) == ed25519.SeedSize:
		return id, nil
	}
	return identity{}, nil
}

// withKey returns an identity that has a key. For one that is zero, it makes the key and saves it.
func (id identity) withKey(stateDir, machineID string) (identity, error) {
	if len(id.Seed) > 0 {
		return id, nil
	}
	id = identity{MachineID: machineID, Seed: make([]byte, ed25519.SeedSize)}
	_, _ = rand.Read(id.Seed) // It is documented never to fail.
	return id, identityFile(stateDir).Save(id)
}

// HostKey returns the digest of the host's own key, and makes that key if there is none. A holder of the cluster key
// records it, so that later nobody else can change its name over to a token.
func HostKey(stateDir, machineID string, log *slog.Logger) (string, error) {
	id, err := readIdentity(stateDir, machineID, log)
	if err == nil {
		id, err = id.withKey(stateDir, machineID)
	}
	if err != nil {
		return "", err
	}
	return clusterkey.Joined{PublicKey: id.privateKey().Public().(ed25519.PublicKey)}.KeyDigest(), nil
}

// DropCertificate is for a host that has changed to the cluster key. To change back then takes a token.
func DropCertificate(stateDir string) error {
	id, err := identityFile(stateDir).Load()
	if err != nil || !id.isAdmitted() {
		return err
	}
	return identityFile(stateDir).Save(identity{MachineID: id.MachineID, Seed: id.Seed})
}
