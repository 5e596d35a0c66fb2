package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"steward/gitsync/internal/failure"
)

// maxHaves is how many commits are offered as a base. The tip alone would not do after a force-push.
const maxHaves = 32

// maxAdvertisementSize bounds the server's list of refs, all of which go-git's
// decoder holds in memory. It has room for about four million.
const maxAdvertisementSize = 256 << 20

// wantedCapabilities are asked for if the server offers them. thin-pack is not
// among them, because a thin pack could not be stored as it comes.
var wantedCapabilities = []capability.Capability{
	capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.NoProgress,
}

// uploadPack is [Client.Pull] within an open session, whose errors already have a kind.
func uploadPack(s session, branch string, have Local, w io.Writer) (plumbing.Hash, error) {
	refs, err := readAdvertisement(s)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	tip, err := branchTip(refs, branch)
	if err != nil || tip == have.Tip() {
		return tip, err
	}
	haves, err := have.Recent(maxHaves)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	request, err := encodeRequest(tip, haves, refs.Capabilities)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	if err := s.send(request); err != nil {
		return plumbing.ZeroHash, err
	}
	return tip, readPack(s, w)
}

func readAdvertisement(r io.Reader) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	limited := &io.LimitedReader{R: r, N: maxAdvertisementSize + 1}
	err := refs.Decode(bufio.NewReader(limited))
	if limited.N == 0 {
		return nil, failure.Errorf(failure.Unsupported,
			"the server's list of refs is over %d MiB: delete some, or hide them with its uploadpack.hideRefs", maxAdvertisementSize>>20)
	}
	if err == nil || errors.Is(err, packp.ErrEmptyAdvRefs) {
		return refs, nil
	}
	// The decoder stumbles over a longer hash, on the line that also names the format.
	if unexpected, ok := errors.AsType[*packp.ErrUnexpectedData](err); ok && bytes.Contains(unexpected.Data, []byte("object-format=sha256")) {
		return nil, failure.ErrSHA256
	}
	return nil, explainDecoding(err, errNotGit)
}

func branchTip(refs *packp.AdvRefs, branch string) (plumbing.Hash, error) {
	var tip plumbing.Hash
	if branch != "" {
		tip = refs.References[plumbing.NewBranchReferenceName(branch).String()]
	} else if refs.Head != nil {
		tip = *refs.Head
	}
	if !tip.IsZero() {
		return tip, nil
	}
	var branches []string
	for name := range refs.References {
		if ref := plumbing.ReferenceName(name); ref.IsBranch() {
			branches = append(branches, name[len("refs/heads/"):])
		}
	}
	return plumbing.ZeroHash, failure.MissingBranch(branch, branches)
}

// encodeRequest asks for a pack in one round trip, with no further negotiation.
func encodeRequest(want plumbing.Hash, haves []plumbing.Hash, offered *capability.List) ([]byte, error) {
	if !offered.Supports(capability.Sideband64k) {
		return nil, failure.Errorf(failure.Unsupported, "the server's Git is too old: it lacks side-band-64k")
	}
	request := packp.NewUploadPackRequest()
	request.Wants = []plumbing.Hash{want}
	request.Haves = haves
	for _, wanted := range wantedCapabilities {
		if !offered.Supports(wanted) {
			continue
		}
		if err := request.Capabilities.Set(wanted); err != nil {
			return nil, err
		}
	}

	var body bytes.Buffer
	if err := request.UploadRequest.Encode(&body); err != nil {
		return nil, err
	}
	if err := request.UploadHaves.Encode(&body, false); err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(&body).EncodeString("done\n"); err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// readPack skips the server's acknowledgements, and copies the pack that follows them to w.
func readPack(r io.Reader, w io.Writer) error {
	response := bufio.NewReader(r)
	// The decoder reads multi_ack_detailed's lines too. Its flag only rewords errors.
	var acknowledgements packp.ServerResponse
	if err := acknowledgements.Decode(response, false); err != nil {
		return explainDecoding(err, errNotGit)
	}
	size, err := io.Copy(w, sideband.NewDemuxer(sideband.Sideband64k, response))
	if err != nil {
		// An error without a type is how the demultiplexer passes on the server's own message.
		return explainDecoding(err, serverRefused(err.Error()))
	}
	if size == 0 {
		return failure.Errorf(failure.Protocol, "the server sent no pack")
	}
	return nil
}
