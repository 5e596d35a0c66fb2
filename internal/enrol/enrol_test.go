package enrol

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"steward/internal/record"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func tokenMade(ago time.Duration, names ...string) *Token {
	return &Token{"t", record.Token{Role: record.MachineRole, Created: now.Add(-ago), Names: names, Metadata: map[string]string{"role": "web"}}}
}

func TestDecide(t *testing.T) {
	type setUp func(*record.State)
	enrolled := func(e record.Enrolment) setUp { return func(s *record.State) { s.Enrolments["h"] = e } }
	known := func(m record.Machine) setUp { return func(s *record.State) { s.Machines["h"] = m } }
	restored := func(s *record.State) { s.Head.Recovering = true }
	alive := func(s *record.State) { s.Leases["h"] = 1 }
	own, others := enrolled(record.Enrolment{Key: "k"}), enrolled(record.Enrolment{Key: "other"})
	othersRevoked := enrolled(record.Enrolment{Key: "other", Revoked: now.Add(-time.Hour)})
	withToken, withCertificate := Applicant{Token: tokenMade(0)}, Applicant{Certified: &Grant{Token: "t"}}

	for name, c := range map[string]struct {
		state   []setUp
		shows   Applicant
		want    Standing
		refusal string
	}{
		"a new host":                   {nil, withToken, New, ""},
		"nothing to show":              {nil, Applicant{}, 0, "no token"},
		"a name that matches":          {nil, Applicant{Token: tokenMade(0, "db", "h*")}, New, ""},
		"a name that does not":         {nil, Applicant{Token: tokenMade(0, "db")}, 0, "is for the names db"},
		"an answer that was lost":      {[]setUp{own}, Applicant{}, Member, ""},
		"a joined host's name":         {[]setUp{others, known(record.Machine{HostKey: "k"})}, withToken, 0, "in use"},
		"a name just given":            {[]setUp{enrolled(record.Enrolment{Key: "other", Created: now})}, withToken, 0, "last minute"},
		"a forgotten name":             {[]setUp{others}, withToken, New, ""},
		"a key holder's name":          {[]setUp{known(record.Machine{HostKey: "other"})}, withToken, 0, "in use"},
		"an older release's name":      {[]setUp{known(record.Machine{})}, withToken, 0, "once with the cluster key"},
		"the key holder itself":        {[]setUp{known(record.Machine{HostKey: "k"})}, withToken, Converting, ""},
		"a server":                     {[]setUp{known(record.Machine{HostKey: "k", Server: true})}, withToken, 0, "is a server"},
		"revoked":                      {[]setUp{enrolled(record.Enrolment{Key: "k", Revoked: now})}, withToken, 0, "has been revoked"},
		"replaced":                     {[]setUp{enrolled(record.Enrolment{Key: "other", Former: []string{"k"}})}, withToken, 0, "has been revoked"},
		"a revoked name, an old token": {[]setUp{othersRevoked}, Applicant{Token: tokenMade(2 * time.Hour)}, 0, "newer token"},
		"a revoked name, a new token":  {[]setUp{othersRevoked}, withToken, New, ""},
		"a wipe":                       {nil, withCertificate, Returning, ""},
		"a wipe after a revocation":    {nil, Applicant{Certified: &Grant{}, Barred: true}, 0, "has been revoked"},
		"a restore after a revocation": {[]setUp{own}, Applicant{Barred: true}, 0, "has been revoked"},
		"a restore of its predecessor": {[]setUp{othersRevoked, restored}, withCertificate, Returning, ""},
		"a restore of its older self":  {[]setUp{known(record.Machine{}), restored}, withCertificate, Returning, ""},
		"a certificate, a live name":   {[]setUp{known(record.Machine{}), restored, alive}, withCertificate, 0, "in use"},
		"a certificate, a taken name":  {[]setUp{others, restored}, withCertificate, 0, "in use"},
		"a damaged enrolment":          {[]setUp{enrolled(record.Enrolment{})}, withCertificate, 0, "in use"},
	} {
		state := record.NewState()
		for _, set := range c.state {
			set(state)
		}
		c.shows.Name, c.shows.Key, c.shows.TokenFault = "h", "k", errors.New("no token")
		got, standing, err := Decide(state, c.shows, now)
		switch {
		case c.refusal != "":
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: got %v, want %q", name, err, c.refusal)
			}
		case err != nil, standing != c.want, !got.Admits("k"), got.Restored != (standing == Returning):
			t.Errorf("%s: got %+v, standing %d, %v", name, got, standing, err)
		}
	}
}

// Hosts ask for one name in any order, with all that they have, while an operator revokes and forgets.
func TestNoKeyComesBackAndNoneTakesANameInUse(t *testing.T) {
	for seed := range uint64(200) {
		random, state, clock := rand.New(rand.NewPCG(seed, 0)), record.NewState(), now
		certified, ended := map[string]*Grant{}, map[string]bool{}
		for range 60 {
			clock = clock.Add(time.Duration(random.IntN(90)) * time.Second)
			holder := state.Enrolments["h"]
			_, isInUse := state.Machines["h"]
			switch action := random.IntN(6); {
			case action == 0 && holder.Key != "":
				holder.Revoked = clock
				state.Enrolments["h"], ended[holder.Key] = holder, true
			case action == 1:
				delete(state.Machines, "h")
			default:
				key := fmt.Sprint(random.IntN(maxFormerKeys))
				token := &Token{"t", record.Token{Created: clock}}
				next, _, err := Decide(state, Applicant{Name: "h", Key: key, Certified: certified[key], Token: token}, clock)
				if err != nil {
					continue
				}
				if ended[key] || isInUse && key != holder.Key {
					t.Fatalf("seed %d: %s is admitted over %+v", seed, key, holder)
				}
				ended[holder.Key] = key != holder.Key
				state.Enrolments["h"], state.Machines["h"], certified[key] = next, record.Machine{}, &Grant{}
			}
		}
	}
}

func TestCheckNewcomer(t *testing.T) {
	const id = "0123456789abcdef0123456789abcdef"
	state := record.NewState()
	state.Machines["a"] = record.Machine{ID: id, Server: true}
	refuses := func(name, why string) {
		t.Helper()
		if _, err := CheckNewcomer(state, name, now); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: got %v, want %q", name, err, why)
		}
	}
	refuses("h", "server a is too old")
	state.Machines["a"] = record.Machine{ID: id, Server: true, Features: record.Features{record.AdmitsHosts}}
	for _, name := range []string{"self", id, id[:8], strings.ToUpper(id[:8]), strings.Repeat("f", 32)} {
		refuses(name, "could be taken for")
	}
	for i := range MaxEnrolments {
		name := fmt.Sprint("h", i)
		state.Enrolments[name], state.Machines[name] = record.Enrolment{Created: now.Add(-time.Duration(i) * time.Hour)}, record.Machine{}
	}
	refuses("h", "the limit")
	delete(state.Machines, "h7")
	delete(state.Machines, "h9")
	if dropped, err := CheckNewcomer(state, "h", now); dropped != "h9" || err != nil {
		t.Errorf("it drops %q: %v", dropped, err)
	}
}

func TestProofIsForOneServer(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	text := Prove("h", private, []byte("server"))
	if host, err := Verify(text, []byte("server")); err != nil || host.Name != "h" || !public.Equal(host.PublicKey) {
		t.Errorf("got %+v, %v", host, err)
	}
	if _, err := Verify(text, []byte("another")); err == nil {
		t.Error("another server takes it")
	}
	if _, err := Verify(Prove("../head", private, nil), nil); err == nil {
		t.Error("it takes a name that no machine can have")
	}
}

func FuzzVerify(f *testing.F) {
	f.Add(Prove("h", ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), []byte("another")))
	f.Add("e30")
	f.Fuzz(func(t *testing.T, text string) {
		if host, err := Verify(text, []byte("server")); err == nil {
			t.Errorf("it takes %+v", host)
		}
	})
}
