package manifest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"steward/manifest/unitfile"
)

// digest gathers fields, each with its length, so that no two lists of fields give the same bytes.
type digest []byte

func (d digest) text(field string) digest {
	return append(binary.AppendUvarint(d, uint64(len(field))), field...)
}

func (d digest) flag(set bool) digest { return strconv.AppendBool(d, set) }

func (d digest) number(n int64) digest { return binary.AppendVarint(d, n) }

func (d digest) texts(list []string) digest {
	d = d.number(int64(len(list)))
	for _, field := range list {
		d = d.text(field)
	}
	return d
}

func (d digest) settings(list []unitfile.Setting) digest {
	d = binary.AppendUvarint(d, uint64(len(list)))
	for _, s := range list {
		d = d.text(s.Section).text(s.Key).text(s.Value)
	}
	return d
}

// sum gives 40 hex digits, which is what fleet's clients expect of a hash.
func (d digest) sum() string {
	sum := sha256.Sum256(d)
	return hex.EncodeToString(sum[:20])
}
