package artifact

import (
	"errors"
	"strings"
)

// headSize is how much of a file tells its format.
const headSize = 512

// contentError is a fault of what the server has sent. It takes another whole download to learn whether it is mended.
type contentError struct{ error }

func (e contentError) Unwrap() error { return e.error }

type format int

const (
	notArchive format = iota
	plainTar
	gzipTar
	zstdTar
	xzTar
	zipFile
)

var errNotArchive = errors.New("it is neither a zip nor a tar archive (plain, gzip, zstd or xz)")

func formatOf(head []byte) format {
	const tarMagicAt = 257
	switch text := string(head); {
	case strings.HasPrefix(text[min(tarMagicAt, len(text)):], "ustar"):
		return plainTar
	case strings.HasPrefix(text, "\x1f\x8b"):
		return gzipTar
	case strings.HasPrefix(text, "\x28\xb5\x2f\xfd"), strings.HasPrefix(text, "\x50\x2a\x4d\x18"): // pzstd begins with the second.
		return zstdTar
	case strings.HasPrefix(text, "\xfd7zXZ\x00"):
		return xzTar
	case strings.HasPrefix(text, "PK"):
		return zipFile
	}
	return notArchive
}
