package gitsync

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"

	"steward/gitsync/internal/failure"
)

const maxListed = 10

var (
	errSHA256 = failure.Errorf(failure.Unsupported, "the repository uses SHA-256 object names, which steward cannot read: use a SHA-1 repository")
	errNotGit = failure.Errorf(failure.Protocol, "the answer is not from a Git server: check --repo (Git's dumb HTTP protocol is not supported)")
)

func noBranch(branch string, branches map[string]plumbing.Hash) error {
	names := listing(slices.Sorted(maps.Keys(branches)))
	switch {
	case len(branches) == 0:
		return failure.Errorf(failure.NoBranch, "the repository is empty: push a first commit")
	case branch == "":
		return failure.Errorf(failure.NoBranch, "the repository's HEAD names no existing branch: set --branch; it has %s", names)
	}
	return failure.Errorf(failure.NoBranch, "there is no branch %q: check --branch; the repository has %s", branch, names)
}

func listing(names []string) string {
	list := printable(strings.Join(names[:min(len(names), maxListed)], ", "))
	if len(names) > maxListed {
		list += " and more"
	}
	return list
}

func serverSays(text string) error {
	return failure.Errorf(failure.Refused, "the server refused: %.300s (check --repo, and that this machine may read it)", printable(text))
}

// printable makes foreign text one line that cannot steer a terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }), " ")
}

// explainNetwork rewords network errors, whose own text has ports and times
// that differ on each attempt.
func explainNetwork(err error) error {
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return explainCertificate(e.Err)
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return failure.Errorf(failure.Unreachable, "the server is unreachable: cannot look up %q: check --repo and this machine's DNS", e.Name)
	}
	op, isOp := errors.AsType[*net.OpError](err)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return failure.Errorf(failure.TLS, "the server does not speak TLS: check the scheme and port in --repo")
	case isOp && op.Op == "remote error":
		return failure.Errorf(failure.TLS, "the server refused the connection: %w", op.Err)
	case isOp && op.Timeout():
		return failure.Errorf(failure.Unreachable, "the server is unreachable: the connection timed out")
	case isOp && isErrno && (op.Op == "dial" || op.Op == "proxyconnect"):
		return failure.Errorf(failure.Unreachable, "the server is unreachable: %w; check the host and port in --repo", errno)
	case isOp, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return failure.Errorf(failure.Unreachable, "the server closed the connection early")
	}
	return err
}

func explainCertificate(err error) error {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return failure.Errorf(failure.TLS, "the server's certificate is signed by an unknown authority: name its CA with --git-ca-file")
	}
	if e, ok := errors.AsType[x509.CertificateInvalidError](err); ok && e.Reason == x509.Expired {
		return failure.Errorf(failure.TLS, "the server's certificate has expired or is not yet valid: renew it, or set this machine's clock")
	}
	return failure.Errorf(failure.TLS, "the server's certificate is refused: %w", err)
}

var errPlaintext = errors.New("credentials are never sent unencrypted: use an https:// address, or drop the token and the user")
