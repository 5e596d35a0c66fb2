package daemon

import (
	"cmp"
	"crypto/sha256"
	"os"

	"steward/internal/agekey"
)

// maxPublicKeys keeps the machine's record small, since a post-quantum key takes 2 KB.
const maxPublicKeys = 8

// keyFile is the file of the keys that decrypt the machine's secrets. A host need not have one.
type keyFile struct {
	path string
	// digest is that of the content that public comes from. To derive a key again and again would keep an idle host busy.
	digest [sha256.Size]byte
	public []string
}

// read returns the public keys, as the file is now.
func (f *keyFile) read() []string {
	// A unit that needs the key reports what is wrong with the file.
	data, _ := os.ReadFile(cmp.Or(f.path, agekey.HostKey))
	defer clear(data)
	if digest := sha256.Sum256(data); digest != f.digest {
		keys, _ := agekey.Parse(data, nil)
		f.digest, f.public = digest, keys.Public[:min(len(keys.Public), maxPublicKeys)]
	}
	return f.public
}
