package wire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"steward/gitsync/internal/failure"
)

var errNoPack = failure.Errorf(failure.Protocol, "the server sent no pack")

var errNotGit = failure.Errorf(failure.Protocol, "the answer is not from a Git server: check --repo (Git's dumb HTTP protocol is not supported)")

// serverRefused passes on the start of a server's own message.
func serverRefused(message string) error {
	return failure.Errorf(failure.Refused, "the server refused: %.300s (check --repo, and that this machine may read it)", failure.OneLine(message))
}

// explainDecoding rewords an error from one of go-git's decoders. It returns
// otherwise if the error is none that it knows.
func explainDecoding(err, otherwise error) error {
	if failure.HasKind(err) {
		return err // The decoder only passed it on, from the connection or the disk.
	}
	if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return serverRefused(line.Text)
	}
	if errors.Is(err, pktline.ErrInvalidPktLen) {
		return errNotGit
	}
	return otherwise
}

// explainNetwork gives a kind to any error from a transport. It rewords the
// network's errors, whose own text has ports and times that differ on each attempt.
func explainNetwork(err error) error {
	if err == nil || failure.HasKind(err) {
		return err
	}
	if certErr, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return explainCertificate(certErr.Err)
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		return failure.Errorf(failure.Unreachable, "the server is unreachable: cannot look up %q: check --repo and this machine's DNS", dnsErr.Name)
	}
	opErr, isOp := errors.AsType[*net.OpError](err)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return failure.Errorf(failure.TLS, "the server does not speak TLS: check the scheme and port in --repo")
	case isOp && opErr.Op == "remote error": // This is a TLS alert.
		return failure.Errorf(failure.TLS, "the server refused the connection: %w", opErr.Err)
	case isOp && opErr.Timeout():
		return failure.Errorf(failure.Unreachable, "the server is unreachable: the connection timed out")
	case isOp && isErrno && (opErr.Op == "dial" || opErr.Op == "proxyconnect"):
		return failure.Errorf(failure.Unreachable, "the server is unreachable: %w; check the host and port in --repo", errno)
	case isOp, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return failure.Errorf(failure.Unreachable, "the server closed the connection early")
	default:
		return failure.Errorf(failure.Other, "%w", err)
	}
}

func explainCertificate(err error) error {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return failure.Errorf(failure.TLS, "the server's certificate is signed by an unknown authority: name its CA with --git-ca-file")
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return failure.Errorf(failure.TLS, "the server's certificate has expired or is not yet valid: renew it, or set this machine's clock")
	}
	return failure.Errorf(failure.TLS, "the server's certificate is refused: %w", err)
}
