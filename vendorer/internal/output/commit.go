package output

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

// Change takes a workspace from one lock to the next.
type Change struct {
	From, To *lock.Lock
	// Files are the files of the addons that were built.
	Files []File
	// OldSet and NewSet are addons.yaml as it was read and as it should be, when it changes.
	OldSet, NewSet []byte
	// Force overwrites or deletes files of the lock that were edited by hand.
	Force bool
}

// Commit makes the change, and reports whether anything differed. All that takes space on the disk is
// written to a folder aside first; after that, only renames remain, which the next run can complete.
func (f *Folder) Commit(c Change) (bool, error) {
	p := plan{Version: planVersion}
	staged, found, err := f.prepare(c, &p)
	if err != nil || staged == nil {
		return false, err
	}
	if err := f.stage(p, staged); err != nil {
		return false, errors.Join(fmt.Errorf("%w; nothing was changed", err), f.root.RemoveAll(pendingDir))
	}
	if err := f.complete(p, c.To, found); err != nil {
		return false, fmt.Errorf("%w; mend that, and the next `kubectl addons vendor` completes this one", err)
	}
	return true, nil
}

// prepare returns what to stage by name, or nil for nothing, and the hash found at each path that changes.
func (f *Folder) prepare(c Change, p *plan) (staged map[string][]byte, found map[string]string, err error) {
	if found, err = f.inspect(c); err != nil {
		return nil, nil, err
	}
	encoded, err := c.To.Encode()
	if err != nil {
		return nil, nil, err
	}
	p.Lock, err = f.hash(lock.FileName)
	if err != nil || p.Lock == lock.Hash(encoded) && len(found) == 0 && c.NewSet == nil {
		return nil, nil, err
	}
	staged = map[string][]byte{lock.FileName: encoded}
	for _, file := range c.Files {
		if _, changes := found[file.Path]; changes {
			staged[stagedName(file.Path)] = file.Data
		}
	}
	if c.NewSet != nil {
		p.Set, err = f.hash(manifests.SetFile)
		if err != nil {
			return nil, nil, err
		}
		if p.Set != lock.Hash(c.OldSet) {
			return nil, nil, fmt.Errorf("%s was edited during this run; nothing was changed, so run it again", manifests.SetFile)
		}
		staged[manifests.SetFile] = c.NewSet
	}
	return staged, found, nil
}

// inspect returns the present hash of each path to write or delete, and refuses those that are not ours.
func (f *Folder) inspect(c Change) (map[string]string, error) {
	old, kept := hashes(c.From), hashes(c.To)
	wanted := map[string]string{}
	for name := range old {
		if kept[name] == "" {
			wanted[name] = ""
		}
	}
	for _, file := range c.Files {
		wanted[file.Path] = file.Hash
	}
	found := map[string]string{}
	var refusals []error
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		switch have, err := f.hash(name); {
		case err != nil:
			return nil, err
		case have == wanted[name]:
		case have != "" && old[name] == "":
			refusals = append(refusals, fmt.Errorf("%s is in the way: %s does not list it, so it is never overwritten; move or delete it", name, lock.FileName))
		case have != "" && have != old[name] && !c.Force:
			refusals = append(refusals, &lock.MismatchError{Path: name})
		default:
			found[name] = have
		}
	}
	return found, errors.Join(refusals...)
}

func (f *Folder) stage(p plan, staged map[string][]byte) error {
	if err := f.root.Mkdir(pendingDir, 0o777); err != nil {
		return err
	}
	for name, data := range staged {
		// Objects can be built again from the lock, so only it and the set wait for the disk.
		if err := f.write(name, data, name == lock.FileName || name == manifests.SetFile); err != nil {
			return err
		}
	}
	if info, err := f.root.Stat(manifests.SetFile); err == nil && p.Set != "" {
		if err := f.root.Chmod(path.Join(pendingDir, manifests.SetFile), info.Mode()); err != nil {
			return err
		}
	}
	return f.seal(p)
}

func (f *Folder) write(name string, data []byte, sync bool) error {
	file, err := f.root.OpenFile(path.Join(pendingDir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
