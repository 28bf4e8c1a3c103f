package cuda

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
)

// A diskCache is a folder of compiled kernels, each preceded by a checksum of its key and content.
// It only saves time, so every failure counts as a miss. So does an entry that another user could have written.
type diskCache string

func (c diskCache) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(string(c), hex.EncodeToString(sum[:]))
}

func checksum(key string, image []byte) [sha256.Size]byte {
	return sha256.Sum256(append([]byte(key), image...))
}

func (c diskCache) get(key string) (image []byte, ok bool) {
	if c == "" {
		return nil, false
	}
	file, err := os.Open(c.path(key))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	if status, err := file.Stat(); err != nil || !isPrivate(status) {
		return nil, false
	}
	entry, err := io.ReadAll(file)
	if err != nil || len(entry) <= sha256.Size {
		return nil, false
	}
	image = entry[sha256.Size:]
	return image, checksum(key, image) == [sha256.Size]byte(entry)
}

// put renames the entry into place, so that other processes see all of it or none.
func (c diskCache) put(key string, image []byte) {
	if c == "" || os.MkdirAll(string(c), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(string(c), "partial-")
	if err != nil {
		return
	}
	sum := checksum(key, image)
	_, err = file.Write(append(sum[:], image...))
	if cmp.Or(err, file.Close()) != nil || os.Rename(file.Name(), c.path(key)) != nil {
		_ = os.Remove(file.Name())
	}
}
