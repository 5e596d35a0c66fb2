// Package daemon wires stewardd's parts together and owns their goroutines.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"steward/executor"
	"steward/executor/systemd"
	"steward/gitsync"
	"steward/internal/agent"
	"steward/internal/api"
	"steward/internal/cluster"
	"steward/internal/cluster/embedded"
	"steward/internal/commits"
	"steward/internal/config"
	"steward/internal/fence"
	"steward/internal/idle"
	"steward/internal/joined"
	"steward/internal/leader"
	"steward/internal/logs/journal"
	"steward/internal/record"
	"steward/manifest/diag"
)

const runDir = "/run/steward"

// Check says why stewardd cannot run on this host with these settings, however often it is tried. It first
// completes them with what the state directory shows.
func Check(c *config.Config) error {
	c.WasAdmitted = joined.WasAdmitted(c.StateDir)
	if err := errors.Join(c.Validate(), checkHost()); err != nil {
		return err
	}
	_, err := embeddedConfig(c, nil)
	return errors.Join(err, gitsync.CheckURL(c.Repo), checkPrefix(c), checkAudiences(c), checkJoinToken(c))
}

// Run is `stewardd run`, with settings that have passed Check. It returns when ctx ends or it
// cannot go on, and stops no unit.
func Run(ctx context.Context, c *config.Config, version string, log *slog.Logger) error {
	hangups := catchHangups()
	logShadowed(log, c.Settings)
	unlock, err := lockStateDir(c.StateDir)
	if err != nil {
		return err
	}
	defer unlock()

	source, err := gitsync.Open(gitConfig(c, log))
	if err != nil {
		return err
	}
	defer source.Close()
	machine, err := describeHost()
	if err != nil {
		return err
	}
	etcd, err := openStore(ctx, c, machine.ID, log)
	if err != nil {
		return err
	}
	defer etcd.Close()
	host, err := loadHostMetadata(c, log)
	if err != nil {
		return err
	}
	firstVersion, err := systemd.ReadVersion(ctx)
	if err != nil {
		return fmt.Errorf("ask systemd for its version at %s: %w", systemd.Socket, err)
	}
	ledger := openLedger(c.StateDir, machine.Boot, log)
	units := executor.New(log, executor.Options{
		StateDir: c.StateDir, AgeIdentity: c.AgeIdentity,
		Tenancies: func(tenancies []executor.Tenancy) { ledger.Observe(tenancies, time.Now()) },
	})
	systemdVersion := func() int { return cmp.Or(units.SystemdVersion(), firstVersion) }
	d := daemon{
		config:   c,
		version:  version,
		log:      log,
		etcd:     etcd,
		host:     host,
		facts:    readLiveFacts(c, etcd.endpoints, systemdVersion, log),
		commits:  commits.New(source, c.Env),
		executor: units,
		ledger:   ledger,
		journal:  journal.NewReader(ledger),
		machine:  machine,
	}
	// The store runs for longer than the agent, which needs it for a new name and while it shuts down.
	running := etcd.start(ctx)
	defer running.stop()
	group, work := errgroup.WithContext(ctx)
	group.Go(func() error { return running.failure(work) })
	group.Go(func() error {
		switch err := d.makeAgent(work); {
		case err == nil:
			return d.serve(work, hangups)
		case work.Err() == nil:
			return err
		}
		return nil // It was stopped while it waited for the store.
	})
	return group.Wait()
}

// A daemon holds the parts of a running stewardd.
type daemon struct {
	config   *config.Config
	version  string
	log      *slog.Logger
	etcd     store
	host     *hostMetadata
	facts    *liveFacts
	commits  *commits.Cache
	executor *executor.Executor
	ledger   *journal.Ledger
	journal  *journal.Reader
	// machine is the part of this machine's record that stays the same while stewardd runs.
	machine record.Machine
	// nameRefusal says why the machine does not have the name in its settings. It is zero if it has.
	nameRefusal record.Reason
	agent       *agent.Agent
	// publishing keeps an older record of the machine from replacing a newer one.
	publishing sync.Mutex
}

func gitConfig(c *config.Config, log *slog.Logger) gitsync.Config {
	return gitsync.Config{
		URL: c.Repo, Branch: c.Branch, Path: c.Path, Dir: filepath.Join(c.StateDir, "git"), Log: log,
		Token: c.GitToken, TokenFile: c.GitTokenFile, Username: c.GitUsername, CAFile: c.GitCAFile,
		SSHKey: c.SSHKey, KnownHosts: c.KnownHosts, AllowedSigners: c.AllowedSigners,
	}
}

func (d *daemon) makeAgent(ctx context.Context) (err error) {
	c := d.config
	d.machine.Server = d.etcd.isServer
	d.machine.HostKey = d.etcd.hostKey
	d.machine.FenceDelay = c.FenceWith(d.etcd.serverCount)
	d.machine.Version = d.version
	d.machine.Features = commits.Supported()
	d.machine.Source = record.Source{
		Repo:   gitsync.Identity(c.Repo),
		Branch: c.Branch,
		Path:   strings.TrimPrefix(path.Clean("/"+c.Path), "/"),
		Env:    c.Env,
	}
	tellers, err := d.tellers()
	if err != nil {
		return err
	}
	for _, teller := range tellers {
		d.machine.Tells = append(d.machine.Tells, teller.Audience())
	}
	stewardd, err := os.Executable()
	if err != nil {
		return err
	}
	settings := agent.Config{
		Name: c.Name, NameIsDefault: c.IsDefault("name"), Machine: d.machineRecord(), Store: d.etcd.Store, Content: d.commits, Systemd: d.executor, Log: d.log,
		Servers: len(c.Servers), StateDir: c.StateDir, RunDir: runDir, GuardFiles: fence.Dir, NoteReport: d.noteReport, JoinedByToken: d.etcd.joined != nil,
	}
	if !c.Lone() {
		settings.WhileJoined = append(settings.WhileJoined, d.answerAsks)
	}
	for _, teller := range tellers {
		settings.WhileJoined = append(settings.WhileJoined, func(ctx context.Context, session *cluster.Session) { teller.Run(ctx, session.Claim) })
	}
	if len(c.Servers) > 0 {
		settings.WhileJoined = append(settings.WhileJoined, d.dropEnrolment)
	}
	if d.machine.FenceDelay > 0 {
		settings.GuardContent = fence.Content(stewardd)
	}
	canLead := d.etcd.isServer || len(c.EtcdEndpoints) > 0
	if canLead {
		settings.Lead = leader.Config{
			Store: d.etcd.Store, Content: d.commits, Poll: c.Poll, Log: d.log,
			Settings: leader.Settings{
				Source: d.machine.Source, Features: d.machine.Features, ForgetAfter: c.ForgetAfter,
				Servers: len(c.Servers), Lone: c.Lone(), Signed: c.AllowedSigners != "",
			},
		}.Run
	}
	if d.etcd.joined != nil {
		settings.Name, d.nameRefusal = d.joinedName()
	} else {
		settings.Name, d.nameRefusal, err = agent.SettleName(ctx, settings)
	}
	if err != nil {
		return err
	}
	settings.Machine = d.machineRecord()
	d.agent, err = agent.New(settings)
	return err
}

// machineRecord returns the machine's record with the host's facts and metadata as they are now.
func (d *daemon) machineRecord() record.Machine {
	host := d.host.current.Get()
	m := d.machine
	m.Facts = maps.Clone(m.Facts)
	maps.Copy(m.Facts, d.facts.current.Get())
	m.PublicKeys = d.facts.publicKeys.Get()
	m.Listener = d.facts.listener.Get()
	m.Settings = host.Layer
	m.Sources = host.Sources
	m.Shadowed = host.Shadowed
	if !d.nameRefusal.IsZero() {
		m.Problems = append(m.Problems, d.nameRefusal)
	}
	for _, fault := range host.Errors {
		// The message may quote the file, so it stays in this host's log.
		m.Problems = append(m.Problems, record.Reason{Code: record.InvalidHostFile, At: diag.Position{Path: fault.Path, Line: fault.Line}})
	}
	return m
}

// publishMachine gives the agent the machine's record as it is now.
func (d *daemon) publishMachine() {
	d.publishing.Lock()
	defer d.publishing.Unlock()
	d.agent.SetMachine(d.machineRecord())
}

// serve runs every part until ctx ends or one of them fails. The executor stops
// only after the agent has, because that uses it while it shuts down.
func (d *daemon) serve(ctx context.Context, hangups chan os.Signal) error {
	socket, err := listenSocket(d.config.Socket, d.config.SocketGroup)
	if err != nil {
		return err
	}
	defer socket.Close()
	barrier, err := listenSocket(handOverSocket, "")
	if err != nil {
		return err
	}
	defer barrier.Close()
	server := &api.Server{
		Name: d.agent.Name, Source: d.machine.Source, Store: d.etcd.Store, Commits: d.commits, Agent: d.agent, Reclaim: d.agent.Reclaim,
		Servers: d.etcd.servers, Port: d.etcd.port, Registrar: d.etcd.registrar, Journal: d.journal.Read,
		Settings: func() []config.Setting { return slices.Concat(d.config.Settings, d.host.current.Get().Settings()) },
	}
	if d.etcd.joined != nil {
		server.Upstream = d.etcd.joined.Client
	}
	if len(d.config.EtcdEndpoints) == 0 {
		server.Snapshot = func(ctx context.Context, w io.Writer) error { return embedded.SnapshotOf(ctx, d.etcd.Store, w) }
	}

	group, ctx := errgroup.WithContext(ctx)
	if d.config.Listen != "" {
		if err := d.servePublic(ctx, group, server); err != nil {
			return err
		}
	}
	untilAgentStops, agentStopped := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		err := d.executor.Run(untilAgentStops)
		if untilAgentStops.Err() == nil {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer agentStopped()
		d.agent.Run(ctx)
		return nil
	})
	group.Go(func() error {
		d.ledger.Run(untilAgentStops)
		return nil
	})
	group.Go(func() error {
		d.serveHandOver(ctx, barrier)
		return nil
	})
	group.Go(func() error { return defaultPatience.serveAPI(ctx, socket, server.Handler()) })
	if d.etcd.apiClients != nil {
		group.Go(func() error { return defaultPatience.serveAPI(ctx, d.etcd.apiClients, server.TokenHandler()) })
		group.Go(func() error {
			d.etcd.memory.Run(ctx, d.etcd.Store)
			return nil
		})
	}
	group.Go(func() error {
		d.host.follow(ctx, hangups, d.publishMachine)
		return nil
	})
	group.Go(func() error {
		d.facts.follow(ctx, d.publishMachine)
		return nil
	})
	group.Go(func() error {
		idle.TrimWhenQuiet(ctx)
		return nil
	})
	group.Go(func() error {
		notifySystemd(ctx, d.agent.Ping)
		return nil
	})
	d.log.Info("stewardd is running", "machine", d.agent.Name, "repo", gitsync.Redact(d.config.Repo))
	return group.Wait()
}

func checkHost() error {
	if os.Geteuid() != 0 {
		return errors.New("stewardd manages the host's systemd, which takes root; run it with sudo, or as stewardd.service")
	}
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return fmt.Errorf("this host is not running systemd (%w); run stewardd on one that is, or try it with `make demo`", err)
	}
	version, err := systemd.ReadVersion(context.Background())
	if err != nil {
		return nil // That may pass, so it is for Run to report.
	}
	return systemd.CheckVersion(version)
}
