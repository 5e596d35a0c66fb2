package api

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"golang.org/x/time/rate"

	"steward/internal/belief"
	"steward/internal/cluster"
	"steward/internal/clusterkey"
	"steward/internal/enrol"
	"steward/internal/record"
	"steward/internal/view"
	"steward/internal/words"
	"steward/planner/step"
)

const (
	// A server admits admissionBurst hosts at once, and then admissionsPerSecond.
	admissionsPerSecond = 10
	admissionBurst      = 100
	// maxEnrolRequest is ample for a certificate with the most that a token can grant.
	maxEnrolRequest = 64 << 10
)

// Registrar is what a server needs to admit hosts.
type Registrar struct {
	key    *clusterkey.Key
	memory *enrol.Memory
	pace   *rate.Limiter
	// admitting has this server admit one host at a time, so that each is counted before the next.
	admitting sync.Mutex
	hosts     hostLimits
}

// NewRegistrar returns a registrar for the server that has a key and a memory.
func NewRegistrar(key *clusterkey.Key, memory *enrol.Memory) *Registrar {
	return &Registrar{key: key, memory: memory, pace: rate.NewLimiter(admissionsPerSecond, admissionBurst)}
}

// provenHost returns the name that a request claims, and the key that it proves.
func (s *Server) provenHost(r *http.Request) (clusterkey.Joined, error) {
	if s.Registrar == nil {
		return clusterkey.Joined{}, refuse(http.StatusForbidden, "%s is no server, and only servers of the embedded etcd admit hosts", s.Name)
	}
	host, err := enrol.Verify(r.Header.Get(enrol.ProofHeader), s.Registrar.key.Certificate())
	if err != nil {
		return host, refuse(http.StatusUnauthorized, "%v", err)
	}
	return host, nil
}

// welcome gives a host its certificate and the servers, and enrols it first if need be.
func (s *Server) welcome(r *http.Request) (enrol.Welcome, error) {
	host, err := s.provenHost(r)
	if err != nil {
		return enrol.Welcome{}, err
	}
	applicant, err := s.applicant(r, host)
	if err != nil {
		return enrol.Welcome{}, err
	}
	state, err := s.readScope(r.Context(), cluster.EnrolmentScope(host.Name))
	if err != nil {
		return enrol.Welcome{}, refuse(http.StatusMisdirectedRequest, "%s cannot look this host up: %v", s.Name, err)
	}
	enrolment, standing, err := enrol.Decide(state, applicant, s.now())
	if err == nil && standing != enrol.Member {
		enrolment, err = s.enrol(r, applicant, standing)
	}
	if err != nil {
		return enrol.Welcome{}, err
	}
	host.Token, host.Metadata = enrolment.Token, enrolment.Metadata
	certificate, err := s.Registrar.key.IssueJoined(host)
	return enrol.Welcome{Certificate: certificate, Servers: s.Servers}, err
}

// applicant checks what a host shows. A token or a certificate that is no good is no error, since it may not be needed.
func (s *Server) applicant(r *http.Request, host clusterkey.Joined) (enrol.Applicant, error) {
	a := enrol.Applicant{Name: host.Name, Key: host.KeyDigest(), Barred: s.Registrar.memory.Bars(host.KeyDigest())}
	body, err := readBody(r, maxEnrolRequest)
	if err != nil {
		return a, err
	}
	var request enrol.Request
	if json.Unmarshal(body, &request) != nil {
		return a, refuse(http.StatusBadRequest, "the body is no request to be enrolled")
	}
	if certificate, err := x509.ParseCertificate(request.Certificate); err == nil {
		certified, err := s.Registrar.key.VerifyJoined(certificate)
		if err == nil && certified.Name == a.Name && certified.KeyDigest() == a.Key {
			a.Certified = &enrol.Grant{Token: certified.Token, Metadata: certified.Metadata}
		}
	}
	a.Token, a.TokenFault = s.machineToken(r)
	return a, nil
}

func (s *Server) machineToken(r *http.Request) (*enrol.Token, error) {
	if r.Header.Get("Authorization") == "" {
		return nil, enrol.Refusal("the cluster knows neither its key nor its certificate; give it a new join token")
	}
	shown, stored, err := s.authenticate(r)
	if err != nil {
		return nil, err
	}
	if stored.Role != record.MachineRole {
		return nil, refuse(http.StatusForbidden, "the token %q has the role %s; make one for hosts with `stewardd token create NAME --role machine`", shown.Name, stored.Role)
	}
	return &enrol.Token{Name: shown.Name, Token: stored}, nil
}

// enrol decides again, on all that the decision needs, and stores the enrolment.
func (s *Server) enrol(r *http.Request, a enrol.Applicant, expected enrol.Standing) (enrolment record.Enrolment, err error) {
	scope := cluster.EnrolmentScope(a.Name)
	if expected != enrol.Returning {
		if !s.Registrar.pace.Allow() {
			return enrolment, refuse(http.StatusTooManyRequests, "%s admits %d hosts a second, and more are asking", s.Name, admissionsPerSecond)
		}
		s.Registrar.admitting.Lock()
		defer s.Registrar.admitting.Unlock()
		scope = cluster.Membership
	}
	if expected == enrol.Converting {
		scope = cluster.Everything
	}
	var standing enrol.Standing
	err = s.write(r, func(ctx context.Context) error {
		return s.Store.UpdateEnrolments(ctx, scope, func(state *record.State) (changes record.EnrolmentChanges, err error) {
			enrolment, standing, err = enrol.Decide(state, a, s.now())
			switch {
			case err != nil, standing == enrol.Member:
				return nil, err
			case standing != expected:
				return nil, refuse(http.StatusServiceUnavailable, "the records of %s have just changed", a.Name)
			}
			return s.enrolmentChanges(ctx, state, a.Name, enrolment, standing)
		})
	})
	if err == nil && (standing == enrol.New || standing == enrol.Converting) {
		s.noteUse(r, a.Token.Name, a.Token.Token)
		admitted := record.Event{Kind: record.CommandGiven, At: s.now().UTC(), By: "token " + a.Token.Name, Command: "join " + a.Name, Machine: a.Name, Routine: true}
		_ = s.Store.AddEvents(r.Context(), []record.Event{admitted}, nil) // The host is in, and must not seem to be refused.
	}
	return enrolment, err
}

func (s *Server) enrolmentChanges(ctx context.Context, state *record.State, name string, e record.Enrolment, standing enrol.Standing) (record.EnrolmentChanges, error) {
	changes := record.EnrolmentChanges{name: &e}
	if standing == enrol.Returning {
		return changes, nil
	}
	dropped, err := enrol.CheckNewcomer(state, name, s.now())
	if dropped != "" {
		changes[dropped] = nil
	}
	if err == nil && standing == enrol.Converting {
		err = s.checkConversion(ctx, state, name, e)
	}
	return changes, err
}

// checkConversion refuses to let a machine give up the cluster key if it would lose a role or a copy by that.
func (s *Server) checkConversion(ctx context.Context, before *record.State, name string, e record.Enrolment) error {
	s.obtainCommits(ctx, before.Head)
	repo := s.clone(before.Head).Repo(before.Head.Accepted)
	if repo == nil && before.Head.Accepted != "" {
		return refuse(http.StatusMisdirectedRequest, "%s does not have commit %s, so it cannot tell which roles Git grants", s.Name, words.Short(before.Head.Accepted))
	}
	after := before.Clone()
	after.Enrolments[name] = e
	belief.Of(after)
	if err := enrol.CheckConversion(before, after, repo, name); err != nil || repo == nil {
		return err
	}
	effects := step.EffectsOfChange(view.Cluster(before, repo, s.now()), view.Cluster(after, repo, s.now()))
	if len(effects) == 0 {
		return nil
	}
	first := effects[0]
	return enrol.Refusal(fmt.Sprintf("with this token, %s could not stay on %s: %s; change the unit or the token first", first.Unit, first.Machine, words.Sentence(first.Reason)))
}
