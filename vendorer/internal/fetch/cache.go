package fetch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var validChecksum = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Checksum is how downloads are named in the lock and the cache.
func Checksum(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Cache is a folder of files named by their content. Every read is verified and every write is a rename,
// so processes share it without locks. It only saves time: a failure to use it is never an error.
type Cache struct{ dir string }

func newCache(dir string) Cache {
	if base, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(base, "kubectl-addons")
	}
	return Cache{dir}
}

// Get returns the content that has this checksum, if it is there and intact.
func (c Cache) Get(checksum string) ([]byte, bool) {
	if !validChecksum.MatchString(checksum) {
		return nil, false
	}
	data := c.read("sha256", strings.TrimPrefix(checksum, "sha256:"))
	return data, data != nil && Checksum(data) == checksum
}

// Put stores data and returns its checksum.
func (c Cache) Put(data []byte) string {
	checksum := Checksum(data)
	c.write("sha256", strings.TrimPrefix(checksum, "sha256:"), data)
	return checksum
}

// Note returns what PutNote stored for a subject, or nil. Unlike a download, it cannot be verified.
func (c Cache) Note(subject []byte) []byte { return c.read("notes", noteName(subject)) }

// PutNote stores what was learnt about a subject.
func (c Cache) PutNote(subject, note []byte) { c.write("notes", noteName(subject), note) }

func noteName(subject []byte) string { return fmt.Sprintf("%x", sha256.Sum256(subject)) }

func (c Cache) read(kind, name string) []byte {
	if c.dir == "" {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(c.dir, kind, name))
	return data
}

func (c Cache) write(kind, name string, data []byte) {
	dir := filepath.Join(c.dir, kind)
	// Private sources end up here.
	if c.dir == "" || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	f, err := os.CreateTemp(dir, ".partial-")
	if err != nil {
		return
	}
	_, err = f.Write(data)
	if errors.Join(err, f.Close()) != nil || os.Rename(f.Name(), filepath.Join(dir, name)) != nil {
		_ = os.Remove(f.Name())
	}
}
