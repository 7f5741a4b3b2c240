package bundle

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"example.com/kubectl-addons/internal/vendored"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// workspaceFiles reads all that install reads, checked against the lock. Nothing else in the
// folder travels: it may hold values files with secrets.
func workspaceFiles(w *manifests.Workspace) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, addon := range w.Set.Addons {
		entry, err := w.Locked(addon)
		if err != nil {
			return nil, err
		}
		read, err := vendored.Read(w, entry)
		if err != nil {
			return nil, err
		}
		for _, f := range read {
			files[f.Path] = f.Data
		}
	}
	var err error
	files[lock.FileName], err = w.Lock.Encode()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{manifests.SetFile, w.Set.Catalog} {
		if name == "" {
			continue
		}
		files[path.Clean(name)], err = fs.ReadFile(w.FS, path.Clean(name))
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// packWorkspace uses zip, which can be read as a file system without unpacking it.
func packWorkspace(w *manifests.Workspace) ([]byte, error) {
	files, err := workspaceFiles(w)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := archive.Create(name)
		if err == nil {
			_, err = f.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return packed.Bytes(), err
}

func unpackWorkspace(packed []byte) (*manifests.Workspace, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	room := uint64(maxWorkspaceBytes)
	for _, f := range archive.File {
		if f.UncompressedSize64 > room {
			return nil, fmt.Errorf("its workspace unpacks to over %d MiB", maxWorkspaceBytes>>20)
		}
		room -= f.UncompressedSize64
	}
	w, err := manifests.Open(archive)
	if err != nil {
		return nil, err
	}
	_, err = workspaceFiles(w)
	return w, err
}
