package install

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"

	"steward/internal/record"
	"steward/manifest"
)

// lookUpTimeout bounds the wait for a directory server, during which the executor does nothing else.
const lookUpTimeout = 2 * time.Second

// owner is whom a shipped file has been given to. The zero value stands for a file with no owner in Files=.
type owner struct {
	// Name is a [manifest.Shipped.Owner], and the IDs are what it stood for.
	Name string `json:"name"`
	UID  int    `json:"uid"`
	GID  int    `json:"gid"`
}

// ids returns the arguments for [create].
func (o owner) ids() (uid, gid int) {
	if o.Name == "" {
		return -1, -1
	}
	return o.UID, o.GID
}

// has reports whether a file belongs to the owner. The host may do as it likes with a file that has none.
func (o owner) has(info fs.FileInfo) bool {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return o.Name == "" || int(stat.Uid) == o.UID && int(stat.Gid) == o.GID
}

// CheckOwners says which of the files' owners the host lacks.
func (s *Store) CheckOwners(files []manifest.Shipped) error {
	found := map[string]bool{}
	for _, f := range files {
		if c := s.claims[f.Path]; found[f.Owner] || c != nil && c.Owner.Name == f.Owner {
			continue
		}
		if _, err := ownerOf(f); err != nil {
			return err
		}
		found[f.Owner] = true
	}
	return nil
}

// ownerOf looks up a file's owner. Without a group, it has the user's own, or root's if the user is a number.
func ownerOf(f manifest.Shipped) (owner, error) {
	o := owner{Name: f.Owner}
	userName, groupName, _ := strings.Cut(f.Owner, ":")
	var err error
	if userName != "" {
		if o.UID, o.GID, err = lookUpUser(userName); err != nil {
			return o, cannotOwn(f, "user", userName)
		}
	}
	if groupName != "" {
		if o.GID, err = lookUpGroup(groupName); err != nil {
			return o, cannotOwn(f, "group", groupName)
		}
	}
	return o, nil
}

func cannotOwn(f manifest.Shipped, kind, name string) error {
	return reasonError{record.Reason{Code: record.OwnerMissing, Names: []string{f.Path}, Value: kind + " " + name}}
}

func lookUpUser(name string) (uid, gid int, err error) {
	if uid, err := strconv.Atoi(name); err == nil {
		return uid, 0, nil
	}
	u, err := user.Lookup(name)
	if err != nil {
		u = &user.User{}
		u.Uid, u.Gid = getent("passwd", name)
	}
	uid, uidErr := strconv.Atoi(u.Uid)
	gid, gidErr := strconv.Atoi(u.Gid)
	return uid, gid, errors.Join(uidErr, gidErr)
}

func lookUpGroup(name string) (int, error) {
	if gid, err := strconv.Atoi(name); err == nil {
		return gid, nil
	}
	if g, err := user.LookupGroup(name); err == nil {
		return strconv.Atoi(g.Gid)
	}
	gid, _ := getent("group", name)
	return strconv.Atoi(gid)
}

// getent returns the third and fourth fields of an entry that the host's files lack, or nothing.
// stewardd is linked statically, and cannot load NSS modules.
func getent(database, name string) (third, fourth string) {
	ctx, cancel := context.WithTimeout(context.Background(), lookUpTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "getent", "--", database, name).Output()
	fields := strings.Split(string(out), ":")
	if err != nil || len(fields) < 4 {
		return "", ""
	}
	return fields[2], fields[3]
}
