package preflight

import (
	"context"
	"errors"
	"os/exec"
	"os/user"
	"strconv"
	"sync"
	"time"
)

// database is one of those of the name service switch.
type database string

const (
	users  database = "passwd"
	groups database = "group"
)

const (
	// lookUpTimeout bounds the wait for a directory server, during which the executor does nothing else.
	lookUpTimeout = 2 * time.Second
	// keyNotFound is getent's exit status when no source has the name.
	keyNotFound = 2
)

type account struct {
	database database
	name     string
}

// lacksAccount reports whether the host is known to have no user or group of a name. A number needs no account.
func (in *Inspector) lacksAccount(db database, name string) bool {
	if _, err := strconv.ParseUint(name, 10, 32); name == "" || err == nil {
		return false
	}
	a := account{db, name}
	isMissing, _ := in.accounts.LoadOrStore(a, sync.OnceValue(a.isMissing))
	return isMissing.(func() bool)()
}

// isMissing asks getent for what the host's files lack: stewardd is linked statically, and cannot load NSS modules.
func (a account) isMissing() bool {
	var err error
	if a.database == users {
		_, err = user.Lookup(a.name)
	} else {
		_, err = user.LookupGroup(a.name)
	}
	// systemd knows nobody without asking.
	if err == nil || a.name == "nobody" && a.database == users {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookUpTimeout)
	defer cancel()
	exit, exited := errors.AsType[*exec.ExitError](exec.CommandContext(ctx, "getent", "--", string(a.database), a.name).Run())
	return exited && exit.ExitCode() == keyNotFound
}
