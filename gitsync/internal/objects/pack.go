package objects

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"hash"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// WritePack writes the objects as a pack without deltas. If there are none, it writes nothing.
func WritePack(w io.Writer, from Reader, ids []plumbing.Hash) error {
	if len(ids) == 0 {
		return nil
	}
	encoder := NewPackEncoder(w, len(ids))
	for _, id := range ids {
		object, err := from.Object(id)
		if err != nil {
			return err
		}
		if err := encoder.Whole(object); err != nil {
			return err
		}
	}
	return encoder.Finish()
}

// A PackEncoder writes a pack one entry at a time. go-git's encoder takes no
// deltas from its caller, and to choose its own it holds every object in memory.
type PackEncoder struct {
	file     io.Writer
	checksum hash.Hash
	// out keeps its first error, and returns it from every later call.
	out        *bufio.Writer
	compressor *zlib.Writer
	buffer     []byte
}

// NewPackEncoder begins a pack that will have count entries.
func NewPackEncoder(file io.Writer, count int) *PackEncoder {
	e := &PackEncoder{file: file, checksum: sha1.New(), buffer: make([]byte, 32<<10)}
	// The pack never leaves this machine, so time counts for more than size. The level is valid.
	e.compressor, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed)
	e.out = bufio.NewWriterSize(io.MultiWriter(file, e.checksum), 64<<10)
	_, _ = e.out.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count)))
	return e
}

// Whole writes an object as it is.
func (e *PackEncoder) Whole(object plumbing.EncodedObject) error {
	content, err := object.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	_, _ = e.out.Write(entryHeader(object.Type(), object.Size()))
	return e.compress(content)
}

// Delta writes an object as a patch to base, which must be somewhere in the same pack.
func (e *PackEncoder) Delta(base plumbing.Hash, patch []byte) error {
	_, _ = e.out.Write(append(entryHeader(plumbing.REFDeltaObject, int64(len(patch))), base[:]...))
	return e.compress(bytes.NewReader(patch))
}

// entryHeader has the type and the size's low four bits in its first byte, and then seven bits in each.
func entryHeader(kind plumbing.ObjectType, size int64) []byte {
	const moreFollows = 0x80
	first := byte(kind)<<4 | byte(size&0xf)
	rest := uint64(size >> 4)
	if rest == 0 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | moreFollows}, rest)
}

func (e *PackEncoder) compress(data io.Reader) error {
	e.compressor.Reset(e.out)
	if _, err := io.CopyBuffer(e.compressor, data, e.buffer); err != nil {
		return err
	}
	return e.compressor.Close()
}

// Finish ends the pack with its checksum.
func (e *PackEncoder) Finish() error {
	if err := e.out.Flush(); err != nil {
		return err
	}
	_, err := e.file.Write(e.checksum.Sum(nil))
	return err
}
