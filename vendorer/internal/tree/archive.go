package tree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// MaxUnpacked bounds what an archive unpacks to, and any single file.
const MaxUnpacked = 128 << 20

var errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MiB", MaxUnpacked>>20)

// Archive collects files in memory.
type Archive struct {
	folders map[string]map[string]*Node
	size    int64
}

// NewArchive returns an empty Archive.
func NewArchive() *Archive {
	return &Archive{folders: map[string]map[string]*Node{".": {}}}
}

// Tree returns what was collected.
func (a *Archive) Tree(origin string) *Tree {
	return &Tree{Origin: origin, Root: Folder(a.folders["."])}
}

// AddFile adds one file.
func (a *Archive) AddFile(name string, data []byte) error {
	a.size += int64(len(data))
	if a.size > MaxUnpacked {
		return errTooLarge
	}
	return a.add(name, File(data))
}

// AddTar adds the files and symlinks of a tar stream.
func (a *Archive) AddTar(r io.Reader) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// Headers count too, or millions of empty files would pass.
		a.size += 512
		if header.Size > MaxUnpacked-a.size {
			return errTooLarge
		}
		if err := a.addEntry(header, archive); err != nil {
			return err
		}
	}
}

// AddTarGz is AddTar for a compressed archive.
func (a *Archive) AddTarGz(data []byte) error {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("not a .tar.gz archive: %w", err)
	}
	return a.AddTar(r)
}

func (a *Archive) addEntry(header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir, tar.TypeXGlobalHeader:
		a.size += header.Size
		return nil
	case tar.TypeReg:
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		return a.AddFile(header.Name, data)
	case tar.TypeSymlink:
		if !fs.ValidPath(Join(path.Dir(header.Name), header.Linkname)) {
			return fmt.Errorf("entry %q is a symlink that leaves the archive", header.Name)
		}
		link := File([]byte(header.Linkname))
		link.Symlink = true
		return a.add(header.Name, link)
	}
	return fmt.Errorf("entry %q is not a file, folder or symlink", header.Name)
}

func (a *Archive) add(entry string, node *Node) error {
	// Archives made on Windows may have backslashes.
	name := path.Clean(strings.ReplaceAll(entry, `\`, "/"))
	if !fs.ValidPath(name) || name == "." || absolute(name) {
		return fmt.Errorf("entry %q leaves the archive", entry)
	}
	if len(name) > 1024 {
		return errors.New("an entry's name is over 1024 bytes long")
	}
	a.folder(path.Dir(name))[path.Base(name)] = node
	return nil
}

func (a *Archive) folder(dir string) map[string]*Node {
	if a.folders[dir] == nil {
		a.size += 512
		a.folders[dir] = map[string]*Node{}
		a.folder(path.Dir(dir))[path.Base(dir)] = Folder(a.folders[dir])
	}
	return a.folders[dir]
}

// Gunzip unpacks one compressed file.
func Gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	out, err := io.ReadAll(io.LimitReader(r, MaxUnpacked+1))
	if len(out) > MaxUnpacked {
		return nil, errTooLarge
	}
	return out, err
}
