package wire

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"steward/gitsync/internal/failure"
)

// A version is a version of Git's protocol.
type version int

const (
	version0 version = 0
	version2 version = 2
)

// askForVersion2 is the parameter that each transport passes on in its own way. An older server ignores it.
const askForVersion2 = "version=2"

const (
	branchPrefix = "refs/heads/"
	sha256Format = "object-format=sha256"
)

// maxHaves is how many commits are offered as a base. The tip alone would not do after a force-push.
const maxHaves = 32

// maxRefsSize bounds a list of the server's refs, which is held in memory. It has room for about four million.
const maxRefsSize = 256 << 20

var errTooManyRefs = failure.Errorf(failure.Unsupported,
	"the server's list of refs is over %d MiB: delete some, or hide them with its uploadpack.hideRefs", maxRefsSize>>20)

// A conversation is the rest of a session, in the version that the server has chosen.
type conversation interface {
	// tip returns the tip of a branch, or of HEAD if branch is empty.
	tip(branch string) (plumbing.Hash, error)
	// fetch asks for a pack in one round trip, and returns the response from where the pack's side band begins.
	fetch(want plumbing.Hash, haves []plumbing.Hash) (io.Reader, error)
}

// uploadPack is [Client.Pull] within an open session, whose errors already have a kind.
func uploadPack(s session, branch string, have Local, w io.Writer) (plumbing.Hash, error) {
	server, err := readAdvertisement(s)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	tip, err := server.tip(branch)
	if err != nil || tip == have.Tip() {
		return tip, err
	}
	haves, err := have.Recent(maxHaves)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	response, err := server.fetch(tip, haves)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return tip, copyPack(w, response)
}

// readAdvertisement reads what the server says first, whose first line shows the version.
func readAdvertisement(s session) (conversation, error) {
	advertisement := bufio.NewReader(&cappedReader{from: s, left: maxRefsSize})
	var start bytes.Buffer
	first, err := readFirstLine(io.TeeReader(advertisement, &start))
	if err != nil {
		return nil, err
	}
	if first == "version 2" {
		return beginVersion2(s, advertisement)
	}
	return beginVersion0(s, io.MultiReader(&start, advertisement))
}

// readFirstLine skips the heading and the flush-pkt that may come first over HTTP.
func readFirstLine(r io.Reader) (string, error) {
	line, err := readLine(r)
	if err != nil || !strings.HasPrefix(line, "# service=") {
		return line, err
	}
	line, err = readLine(r)
	if err != nil || line != "" {
		return line, err
	}
	return readLine(r)
}

// readLine returns a pkt-line without its newline. That of a flush-pkt is empty.
func readLine(r io.Reader) (string, error) {
	scanner := pktline.NewScanner(r)
	if !scanner.Scan() {
		return "", explainDecoding(scanner.Err(), errNotGit)
	}
	return strings.TrimSuffix(string(scanner.Bytes()), "\n"), nil
}

// A cappedReader fails with errTooManyRefs instead of reading more than it has left.
type cappedReader struct {
	from io.Reader
	left int
}

func (r *cappedReader) Read(b []byte) (int, error) {
	if r.left == 0 {
		return 0, errTooManyRefs
	}
	n, err := r.from.Read(b[:min(len(b), r.left)])
	r.left -= n
	return n, err
}

// missingBranch is the failure for a server whose refs lack the branch.
func missingBranch(branch string, refs map[string]plumbing.Hash) error {
	var existing []string
	for ref := range refs {
		if name, ok := strings.CutPrefix(ref, branchPrefix); ok {
			existing = append(existing, name)
		}
	}
	return failure.MissingBranch(branch, existing)
}

// copyPack copies the pack out of a response's side band.
func copyPack(w io.Writer, response io.Reader) error {
	size, err := io.Copy(w, sideband.NewDemuxer(sideband.Sideband64k, response))
	if err != nil {
		// An error without a type is how the demultiplexer passes on the server's own message.
		return explainDecoding(err, serverRefused(err.Error()))
	}
	if size == 0 {
		return errNoPack
	}
	return nil
}
