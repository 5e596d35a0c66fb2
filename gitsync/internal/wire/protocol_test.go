package wire

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/failure"
)

var (
	oldTip = strings.Repeat("1", 40)
	newTip = strings.Repeat("2", 40)

	advertisement = packets(newTip+" HEAD\x00multi_ack_detailed thin-pack side-band-64k ofs-delta agent=git/2\n",
		newTip+" refs/heads/main\n", oldTip+" refs/pull/1/head\n", "")
	response = packets("ACK "+oldTip+" common\n", "ACK "+oldTip+"\n", "\x01", "\x02counting", "\x01PA", "\x01CK", "")

	capabilities = packets("version 2\n", "agent=git/2\n", "ls-refs=unborn\n", "fetch=shallow\n", "object-format=sha1\n", "")
	listing      = packets(oldTip+" refs/heads/main-too\n", newTip+" refs/heads/main symref-target:refs/heads/x\n", "")
	sections     = packets("shallow-info\n", "shallow "+oldTip) + delimiter + packets("packfile\n", "\x01", "\x01PA", "\x01CK", "")
)

// packets encodes pkt-lines. An empty one is a flush-pkt.
func packets(lines ...string) string {
	var out strings.Builder
	for _, line := range lines {
		if line == "" {
			out.WriteString("0000")
		} else {
			fmt.Fprintf(&out, "%04x%s", len(line)+4, line)
		}
	}
	return out.String()
}

// A scriptedSession plays a server that gives fixed answers and then hangs up.
type scriptedSession struct {
	io.Reader
	responses []string
	requests  string
}

func (s *scriptedSession) send(_ version, request []byte) error {
	s.requests += string(request)
	s.Reader = strings.NewReader("")
	if len(s.responses) > 0 {
		s.Reader, s.responses = strings.NewReader(s.responses[0]), s.responses[1:]
	}
	return nil
}

func (s *scriptedSession) Close() error { return nil }

type atOldTip struct{}

func (atOldTip) Tip() plumbing.Hash { return plumbing.NewHash(oldTip) }

func (atOldTip) Recent(int) ([]plumbing.Hash, error) {
	return []plumbing.Hash{plumbing.NewHash(oldTip)}, nil
}

func pullScripted(advertisement string, responses ...string) (requests, pack string, err error) {
	server := &scriptedSession{Reader: strings.NewReader(advertisement), responses: responses}
	var received bytes.Buffer
	_, err = uploadPack(monitoredSession{session: server, onProgress: func() {}}, "main", atOldTip{}, &received)
	return server.requests, received.String(), err
}

func TestAsksForMultiACKAndNoThinPack(t *testing.T) {
	request, pack, err := pullScripted(packets("# service=git-upload-pack\n", "")+advertisement, response)
	want := packets("want "+newTip+" multi_ack_detailed side-band-64k ofs-delta\n", "", "have "+oldTip+"\n", "done\n")
	if request != want || pack != "PACK" || err != nil {
		t.Errorf("sent %q, and got %q, %v", request, pack, err)
	}
}

func TestVersion2AsksForOneRefAndNoThinPack(t *testing.T) {
	want := packets("command=ls-refs\n") + delimiter + packets("ref-prefix refs/heads/main\n", "") +
		packets("command=fetch\n") + delimiter + packets("ofs-delta\n", "no-progress\n", "want "+newTip+"\n", "have "+oldTip+"\n", "done\n", "")
	// Git leaves the heading out in version 2, and other servers do not.
	for _, heading := range []string{"", packets("# service=git-upload-pack\n", "")} {
		requests, pack, err := pullScripted(heading+capabilities, listing, sections)
		if requests != want || pack != "PACK" || err != nil {
			t.Errorf("sent %q, and got %q, %v", requests, pack, err)
		}
	}
}

func TestBadAnswersInVersion2(t *testing.T) {
	for _, c := range []struct {
		listing, next string
		kind          failure.Kind
		words         string
	}{
		{"<html>", "", failure.Protocol, "not from a Git server"},
		{packets("main\n", ""), "", failure.Protocol, "not from a Git server"},
		{packets("ERR go\naway"), "", failure.Refused, "refused: go away ("},
		{packets(""), packets(""), failure.NoBranch, "is empty"},
		{packets(""), packets(oldTip+" refs/heads/prod\n", oldTip+" refs/tags/v1\n", ""), failure.NoBranch, "the repository has prod"},
		{listing, packets("ERR not our ref"), failure.Refused, "not our ref"},
		{listing, packets("acknowledgments\n", "NAK\n", ""), failure.Protocol, "no pack"},
		{listing, packets("packfile\n", "\x01PA", "\x03out of memory\n"), failure.Refused, "out of memory"},
	} {
		_, _, err := pullScripted(capabilities, c.listing, c.next)
		if failure.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%q, %q: got %s: %v", c.listing, c.next, failure.KindOf(err), err)
		}
	}
}

func TestBadAnswers(t *testing.T) {
	for _, c := range []struct {
		advertisement, response string
		kind                    failure.Kind
		words                   string
	}{
		{"<html>", "", failure.Protocol, "not from a Git server"},
		{packets("hello\n", ""), "", failure.Protocol, "not from a Git server"},
		{packets("ERR go\naway\x1b"), "", failure.Refused, "refused: go away ("},
		{packets(""), "", failure.NoBranch, "is empty"},
		{packets(newTip+" refs/heads/main\x00side-band\n", ""), "", failure.Unsupported, "too old"},
		{packets(strings.Repeat("0", 64)+" capabilities^{}\x00object-format=sha256\n", ""), "", failure.Unsupported, "SHA-256"},
		{advertisement, packets("ERR not our ref"), failure.Refused, "not our ref"},
		{advertisement, packets("NAK\n", "\x01PA", "\x03out of memory\n"), failure.Refused, "out of memory"},
		{advertisement, packets("NAK\n", "\x02counting", ""), failure.Protocol, "no pack"},
	} {
		_, _, err := pullScripted(c.advertisement, c.response)
		if failure.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%q, %q: got %s: %v", c.advertisement, c.response, failure.KindOf(err), err)
		}
	}
}

// go-git's decoders take the end of the input for the end of the answer.
func TestCutConnectionIsNeverSuccess(t *testing.T) {
	for _, answers := range [][]string{{advertisement, response}, {capabilities, listing, sections}} {
		for i, answer := range answers {
			for cut := range len(answer) {
				script := append(slices.Clone(answers[:i]), answer[:cut])
				if _, _, err := pullScripted(script[0], script[1:]...); failure.KindOf(err) != failure.Unreachable {
					t.Errorf("%q: %v", script, err)
				}
			}
		}
	}
}

func TestAdvertisementIsCapped(t *testing.T) {
	// One long ref is repeated, so that the test itself needs little memory.
	ref := packets(oldTip + " refs/tags/" + strings.Repeat("x", 60000) + "\n")
	read := func(refs int) error {
		parts := []io.Reader{strings.NewReader(strings.TrimSuffix(advertisement, "0000"))}
		for range refs {
			parts = append(parts, strings.NewReader(ref))
		}
		parts = append(parts, strings.NewReader("0000"))
		_, err := readAdvertisement(&scriptedSession{Reader: io.MultiReader(parts...)})
		return err
	}
	most := (maxRefsSize - len(advertisement)) / len(ref)
	if err := read(most); err != nil {
		t.Errorf("below the cap: %v", err)
	}
	if err := read(most + 1); failure.KindOf(err) != failure.Unsupported || !strings.Contains(err.Error(), "over 256 MiB") {
		t.Errorf("above the cap: %v", err)
	}
}

// Whatever a server says, a failure has a kind and is one line of plain text.
func FuzzAnswers(f *testing.F) {
	f.Add(advertisement, response, "")
	f.Add(packets(newTip+" refs/heads/other\x00side-band-64k\n", "shallow "+oldTip+"\n", ""), "", "")
	f.Add(advertisement, packets("NAK\n", "\x03no\r\n"), "")
	f.Add(capabilities, listing, sections)
	f.Add(capabilities, packets(""), packets(oldTip+" refs/heads/a\rb\n", ""))
	f.Fuzz(func(t *testing.T, advertisement, first, second string) {
		_, _, err := pullScripted(advertisement, first, second)
		if err == nil {
			return
		}
		if failure.KindOf(err) == failure.Other || strings.ContainsAny(err.Error(), "\r\n\x1b") {
			t.Fatalf("got %s: %q", failure.KindOf(err), err)
		}
	})
}
