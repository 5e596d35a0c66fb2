package wire

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"steward/gitsync/internal/failure"
)

// delimiter is the delim-pkt, which separates the sections of a message. go-git does not know it.
const delimiter = "0001"

// A version2Conversation is with a server that lists only the refs that it is asked for.
type version2Conversation struct{ session session }

// beginVersion2 reads the capabilities that follow the advertisement's first line.
// Every server has the two commands that are used, so only the object format matters.
func beginVersion2(s session, capabilities io.Reader) (conversation, error) {
	for {
		line, err := readLine(capabilities)
		switch {
		case err != nil:
			return nil, err
		case line == sha256Format:
			return nil, failure.ErrSHA256
		case line == "":
			return version2Conversation{session: s}, nil
		}
	}
}

func (c version2Conversation) tip(branch string) (plumbing.Hash, error) {
	name := "HEAD"
	if branch != "" {
		name = branchPrefix + branch
	}
	refs, err := c.listRefs(name)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	if tip := refs[name]; !tip.IsZero() {
		return tip, nil
	}
	branches, err := c.listRefs(branchPrefix)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	if tip := branches[name]; !tip.IsZero() {
		return tip, nil // It was pushed between the two questions.
	}
	return plumbing.ZeroHash, missingBranch(branch, branches)
}

// listRefs returns the refs whose names begin with prefix. The server is free to add others.
func (c version2Conversation) listRefs(prefix string) (map[string]plumbing.Hash, error) {
	if err := c.command("ls-refs", "ref-prefix "+prefix); err != nil {
		return nil, err
	}
	response := bufio.NewReader(&cappedReader{from: c.session, left: maxRefsSize})
	refs := map[string]plumbing.Hash{}
	for {
		line, err := readLine(response)
		if err != nil || line == "" {
			return refs, err
		}
		id, rest, _ := strings.Cut(line, " ")
		name, _, _ := strings.Cut(rest, " ") // Attributes may follow.
		if !plumbing.IsHash(id) || name == "" {
			return nil, errNotGit
		}
		refs[name] = plumbing.NewHash(id)
	}
}

func (c version2Conversation) fetch(want plumbing.Hash, haves []plumbing.Hash) (io.Reader, error) {
	arguments := []string{"ofs-delta", "no-progress", "want " + want.String()}
	for _, have := range haves {
		arguments = append(arguments, "have "+have.String())
	}
	if err := c.command("fetch", append(arguments, "done")...); err != nil {
		return nil, err
	}
	response := bufio.NewReader(c.session)
	return response, skipToPack(response)
}

// skipToPack reads past the sections that come before the pack, such as the edge of a shallow repository.
func skipToPack(response *bufio.Reader) error {
	for {
		next, err := response.Peek(len(delimiter))
		if err != nil {
			return err
		}
		if string(next) == delimiter {
			_, _ = response.Discard(len(delimiter)) // It is in the buffer.
			continue
		}
		line, err := readLine(response)
		switch {
		case err != nil:
			return err
		case line == "packfile":
			return nil
		case line == "":
			return errNoPack
		}
	}
}

func (c version2Conversation) command(name string, arguments ...string) error {
	var request bytes.Buffer
	lines := pktline.NewEncoder(&request)
	if err := lines.EncodeString("command=" + name + "\n"); err != nil {
		return err
	}
	request.WriteString(delimiter)
	for _, argument := range arguments {
		if err := lines.EncodeString(argument + "\n"); err != nil {
			return err
		}
	}
	request.Write(pktline.FlushPkt)
	return c.session.send(version2, request.Bytes())
}
