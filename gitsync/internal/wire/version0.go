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

	"steward/gitsync/internal/failure"
)

// wantedCapabilities are asked for if the server offers them. thin-pack is not
// among them, because a thin pack could not be stored as it comes.
var wantedCapabilities = []capability.Capability{
	capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.NoProgress,
}

// A version0Conversation is with a server that has advertised every ref that it has.
type version0Conversation struct {
	session session
	refs    *packp.AdvRefs
}

// beginVersion0 decodes a whole advertisement.
func beginVersion0(s session, advertisement io.Reader) (conversation, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(advertisement)
	if err == nil || errors.Is(err, packp.ErrEmptyAdvRefs) {
		return version0Conversation{session: s, refs: refs}, nil
	}
	// The decoder stumbles over a longer hash, on the line that also names the format.
	if unexpected, ok := errors.AsType[*packp.ErrUnexpectedData](err); ok && bytes.Contains(unexpected.Data, []byte(sha256Format)) {
		return nil, failure.ErrSHA256
	}
	return nil, explainDecoding(err, errNotGit)
}

func (c version0Conversation) tip(branch string) (plumbing.Hash, error) {
	var tip plumbing.Hash
	if branch != "" {
		tip = c.refs.References[branchPrefix+branch]
	} else if c.refs.Head != nil {
		tip = *c.refs.Head
	}
	if tip.IsZero() {
		return tip, missingBranch(branch, c.refs.References)
	}
	return tip, nil
}

func (c version0Conversation) fetch(want plumbing.Hash, haves []plumbing.Hash) (io.Reader, error) {
	request, err := encodeVersion0Request(want, haves, c.refs.Capabilities)
	if err != nil {
		return nil, err
	}
	if err := c.session.send(version0, request); err != nil {
		return nil, err
	}
	response := bufio.NewReader(c.session)
	// The decoder reads multi_ack_detailed's lines too. Its flag only rewords errors.
	var acknowledgements packp.ServerResponse
	if err := acknowledgements.Decode(response, false); err != nil {
		return nil, explainDecoding(err, errNotGit)
	}
	return response, nil
}

func encodeVersion0Request(want plumbing.Hash, haves []plumbing.Hash, offered *capability.List) ([]byte, error) {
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
