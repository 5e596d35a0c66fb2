package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"steward/internal/agent"
	"steward/internal/cluster"
	"steward/internal/config"
	"steward/internal/joined"
	"steward/internal/record"
	"steward/internal/token"
	"steward/internal/wake"
)

// joinToken reads the token as it is now.
func joinToken(c *config.Config) (token.Token, error) {
	if !c.HasJoinToken() {
		return token.Token{}, errors.New("it has no token; set join-token or --join-token-file")
	}
	text, err := config.Secret(c.JoinToken, c.JoinTokenFile)
	if err != nil {
		return token.Token{}, fmt.Errorf("--join-token-file: %w", err)
	}
	parsed, err := token.Parse(text)
	if err != nil {
		return parsed, fmt.Errorf("the join token: %w", err)
	}
	if len(parsed.Servers.Authorities) == 0 {
		return parsed, errors.New("the join token is of a cluster that has no --servers, which no host can join by token")
	}
	return parsed, nil
}

// checkJoinToken says why a host can never join with its token. One that has been admitted needs none.
func checkJoinToken(c *config.Config) error {
	if !c.JoinsByToken() || c.WasAdmitted {
		return nil
	}
	_, err := joinToken(c)
	return err
}

// openJoinedStore is [openStore] for a host that joins by token.
func openJoinedStore(c *config.Config, machineID string, log *slog.Logger) (store, error) {
	name, err := agent.SavedName(c.StateDir, machineID)
	if err != nil {
		return store{}, err
	}
	if name == "" {
		name = c.Name
	}
	host, err := joined.Open(joined.Config{
		StateDir: c.StateDir, MachineID: machineID, Name: name, Log: log,
		Token: func() (token.Token, error) { return joinToken(c) },
	})
	if err != nil {
		return store{}, err
	}
	first := host.FirstServers()
	fenceDelay := c.FenceWith(len(first.Endpoints))
	keepsFenceDelay := func(servers token.Servers) error {
		if next := c.FenceWith(len(servers.Endpoints)); next != fenceDelay {
			return fmt.Errorf("the number of servers has changed, so stewardd must start again to take the fence delay %s; no unit stops", next)
		}
		return nil
	}
	run := func(ctx context.Context) error { return host.Run(ctx, keepsFenceDelay) }
	return store{Store: host.Store, endpoints: first.URLs(), serverCount: len(first.Endpoints), joined: host, run: run}, nil
}

// joinedName returns the name of a joined host, and says why if that is not the one in its settings.
func (d *daemon) joinedName() (name string, refusal record.Reason) {
	name = d.etcd.joined.Name()
	if name == d.config.Name || d.config.IsDefault("name") {
		return name, refusal
	}
	return name, record.Reason{Code: record.NameIsCertified, Machine: name, Value: d.config.Name}
}

// dropEnrolment ends the enrolment of a machine that has changed from a token to the cluster key, so that it is
// trusted as a holder of that.
func (d *daemon) dropEnrolment(ctx context.Context, session *cluster.Session) {
	drop := func(state *record.State) (record.EnrolmentChanges, error) {
		if !state.IsEnrolled(session.Name) || !session.HeldIn(state) {
			return nil, nil
		}
		return record.EnrolmentChanges{session.Name: nil}, nil
	}
	for d.etcd.UpdateEnrolments(ctx, cluster.EnrolmentScope(session.Name), drop) != nil {
		if !wake.Pause(ctx, agent.RenewEvery) {
			return
		}
	}
	if err := joined.DropCertificate(d.config.StateDir); err != nil {
		d.log.Warn("cannot remove the certificate from when this host had joined by token", "error", err)
	}
}
