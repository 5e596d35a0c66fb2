package gitsync

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"steward/gitsync/internal/failure"
)

const (
	patience     = 20 * time.Second // how long a server may send nothing
	dialTimeout  = 10 * time.Second
	idleTimeout  = 90 * time.Second // how long a connection is kept for the next fetch
	maxFetchTime = time.Hour        // for a server that sends keep-alives and nothing else
	maxHaves     = 32               // commits offered as a base, in case a force-push dropped the newest
	branchPrefix = "refs/heads/"
)

// A transport reaches git-upload-pack.
type transport interface {
	// open starts a conversation, whose reads fail once ctx ends.
	open(ctx context.Context) (conversation, error)
	close()
}

// A conversation is read for the server's references and, after at most one
// request, for its answer.
type conversation interface {
	io.ReadCloser
	request(body []byte) error
}

// A server is a remote that speaks Git's pack protocol. go-git's own client
// cannot bound an SSH connection, tell slow from stuck, or keep a connection.
type server struct {
	transport
	branch   string
	patience time.Duration
}

func (s *server) pull(ctx context.Context, have *clone, w io.Writer) (plumbing.Hash, error) {
	ctx, stop := context.WithTimeoutCause(ctx, maxFetchTime, failure.Errorf(failure.Unreachable, "the fetch did not finish within an hour"))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(s.patience, func() {
		cancel(failure.Errorf(failure.Unreachable, "the server is unreachable or stuck: it sent nothing for %v", s.patience))
	})
	defer silence.Stop()
	tip, err := s.converse(ctx, have, w, func() { silence.Reset(s.patience) })
	if err != nil && ctx.Err() != nil {
		return tip, context.Cause(ctx)
	}
	return tip, explainNetwork(err)
}

func (s *server) converse(ctx context.Context, have *clone, w io.Writer, progress func()) (tip plumbing.Hash, err error) {
	c, err := s.open(ctx)
	if err != nil {
		return tip, err
	}
	defer c.Close()
	answer := func() *pktline.Scanner { return pktline.NewScanner(bufio.NewReader(progressReader{c, progress})) }
	refs, err := readAdvertisement(answer())
	if err != nil {
		return tip, err
	}
	if tip, err = refs.tip(s.branch); err != nil || tip == have.tip {
		return tip, err
	}
	body, err := packRequest(tip, refs.capabilities, have)
	if err != nil {
		return tip, err
	}
	if err := c.request(body); err != nil {
		return tip, err
	}
	return tip, receivePack(answer(), w)
}

type progressReader struct {
	io.Reader
	progress func()
}

func (r progressReader) Read(b []byte) (int, error) {
	defer r.progress()
	return r.Reader.Read(b)
}

// An advertisement is what a repository says about its branches.
type advertisement struct {
	head         plumbing.Hash
	branches     map[string]plumbing.Hash
	capabilities []string
}

func readAdvertisement(lines *pktline.Scanner) (*advertisement, error) {
	a := &advertisement{branches: map[string]plumbing.Hash{}}
	for lines.Scan() {
		line, capabilities, first := strings.Cut(strings.TrimSuffix(string(lines.Bytes()), "\n"), "\x00")
		if first {
			a.capabilities = strings.Fields(capabilities)
		}
		hash, name, _ := strings.Cut(line, " ")
		switch {
		case slices.Contains(a.capabilities, "object-format=sha256"):
			return nil, errSHA256
		case line == "":
			return a, nil
		case hash == "#":
			lines.Scan() // HTTP's preamble ends with a flush of its own
		case name == "HEAD":
			a.head = plumbing.NewHash(hash)
		case strings.HasPrefix(name, branchPrefix):
			a.branches[name[len(branchPrefix):]] = plumbing.NewHash(hash)
		}
	}
	return nil, scanError(lines)
}

func (a *advertisement) tip(branch string) (plumbing.Hash, error) {
	tip := a.head
	if branch != "" {
		tip = a.branches[branch]
	}
	if tip.IsZero() {
		return tip, noBranch(branch, a.branches)
	}
	return tip, nil
}

// packRequest asks for tip in one round trip, and not for a thin pack, which
// could not be stored as it comes.
func packRequest(tip plumbing.Hash, offered []string, have *clone) ([]byte, error) {
	if !slices.Contains(offered, "side-band-64k") {
		return nil, failure.Errorf(failure.Unsupported, "the server's Git is too old: it lacks side-band-64k")
	}
	wanted := slices.DeleteFunc([]string{"multi_ack_detailed", "side-band-64k", "ofs-delta", "no-progress"},
		func(c string) bool { return !slices.Contains(offered, c) })
	lines := []string{fmt.Sprintf("want %s %s\n", tip, strings.Join(wanted, " ")), pktline.FlushString}
	if !have.tip.IsZero() {
		for commit, err := range history(have, have.tip, nil) {
			if err != nil {
				return nil, err
			}
			if lines = append(lines, fmt.Sprintf("have %s\n", commit.Hash)); len(lines) > maxHaves {
				break
			}
		}
	}
	var body bytes.Buffer
	err := pktline.NewEncoder(&body).EncodeString(append(lines, "done\n")...)
	return body.Bytes(), err
}

func receivePack(lines *pktline.Scanner, w io.Writer) error {
	for received := false; lines.Scan(); {
		line := lines.Bytes()
		if len(line) == 0 {
			if !received {
				return failure.Errorf(failure.Protocol, "the server sent no pack")
			}
			return nil
		}
		switch sideband.Channel(line[0]) {
		case sideband.PackData:
			if _, err := w.Write(line[1:]); err != nil {
				return err
			}
			received = true
		case sideband.ErrorMessage:
			return serverSays(string(line[1:]))
		default: // progress and acknowledgements
		}
	}
	return scanError(lines)
}

func scanError(lines *pktline.Scanner) error {
	err := lines.Err()
	if e, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return serverSays(e.Text)
	}
	switch {
	case err == nil:
		return io.ErrUnexpectedEOF
	case errors.Is(err, pktline.ErrInvalidPktLen):
		return errNotGit
	}
	return err
}
