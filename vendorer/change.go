package vendorer

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"testing/fstest"

	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/output"
)

// change gathers what the call has to write.
func (c *call) change() (output.Change, error) {
	change := output.Change{From: c.locked, To: &lock.Lock{}, Force: c.Force}
	written := map[string]bool{}
	for _, placements := range c.placements() {
		subfolders := chooseSubfolders(placements)
		for _, p := range placements {
			files, err := c.place(p, subfolders[p])
			if err != nil {
				return change, fmt.Errorf("%s: %w", p.entry.ID(), err)
			}
			for _, f := range files {
				if !written[f.Path] {
					change.Files = append(change.Files, f)
				}
				written[f.Path] = true
			}
		}
		change.To.Addons = append(change.To.Addons, c.merged(placements)...)
	}
	set, err := c.newSetText()
	if err != nil {
		return change, err
	}
	if !bytes.Equal(set, c.setText) {
		change.OldSet, change.NewSet = c.setText, set
	}
	if slices.ContainsFunc(c.jobs(), func(j *job) bool { return j.bumped || j.newRecipe }) {
		return change, c.checkOpens(change)
	}
	return change, nil
}

// placements returns, for each addon, its entries in the new lock: one for each environment, in the set's order.
func (c *call) placements() map[string][]*placement {
	byAddon := map[string][]*placement{}
	for _, name := range slices.Concat(c.environments(), c.formerEnvironments()) {
		r := c.runOf(name)
		for _, old := range c.entriesOf(name) {
			id := old.ID()
			if (r == nil || r.job(id) == nil) && !c.drops(name, id) {
				// A promotion may move the files of those whom it joins, so that folders keep their names true.
				byAddon[id] = append(byAddon[id], &placement{environment: name, entry: old, old: &old, fixed: c.promotion == nil || !c.isFor(id)})
			}
		}
		if r == nil {
			continue
		}
		for _, j := range r.jobs {
			id := j.addon.ID()
			byAddon[id] = append(byAddon[id], &placement{environment: name, entry: j.entry, old: j.old, job: j})
		}
	}
	return byAddon
}

func (c *call) runOf(environment string) *run {
	if i := slices.IndexFunc(c.runs, func(r *run) bool { return r.workspace.Environment == environment }); i >= 0 {
		return c.runs[i]
	}
	return nil
}

// formerEnvironments returns those that the lock names, and the set no longer has.
func (c *call) formerEnvironments() []string {
	var names []string
	for _, entry := range c.locked.Addons {
		for _, name := range entry.Environments {
			if !slices.Contains(c.environments(), name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// entriesOf returns an environment's entries in the old lock. One that has left the set has only those that name it.
func (c *call) entriesOf(environment string) []lock.Addon {
	if slices.Contains(c.environments(), environment) {
		return c.locked.For(environment).Addons
	}
	named := slices.DeleteFunc(slices.Clone(c.locked.Addons), func(entry lock.Addon) bool { return len(entry.Environments) == 0 })
	return (&lock.Lock{Addons: named}).For(environment).Addons
}

// drops reports whether the call takes an environment's entry out of the lock.
func (c *call) drops(environment, id string) bool {
	if !c.isFor(id) {
		return false
	}
	if r := c.runOf(environment); r != nil {
		return r.index(id) < 0
	}
	return c.Environment == "" && !slices.Contains(c.environments(), environment)
}

// place moves an entry to its subfolder, and returns the files to write there.
func (c *call) place(p *placement, subfolder string) ([]output.File, error) {
	var files []output.File
	if p.job != nil {
		files = slices.Clone(p.job.files)
	}
	if subfolder == p.entry.Subfolder {
		return files, nil
	}
	if files == nil {
		for _, f := range p.entry.Files {
			data, err := f.Read(c.whole.FS)
			if err != nil {
				return nil, err
			}
			files = append(files, output.File{File: f, Data: data})
		}
	}
	p.entry = inSubfolder(p.entry, subfolder)
	for i := range files {
		files[i].File = p.entry.Files[i]
	}
	if p.old != nil {
		c.moves = append(c.moves, move{p.environment, p.entry})
	}
	return files, nil
}

// move is an environment's entry, in the folder that it has moved to.
type move struct {
	environment string
	entry       lock.Addon
}

// merged gives one entry for the environments whose entries are equal. One that is for all names none.
func (c *call) merged(placements []*placement) []lock.Addon {
	var entries []lock.Addon
	var encoded []string
	for _, p := range placements {
		key := ""
		if len(placements) > 1 {
			key = string(encodeEntry(p.entry))
		}
		i := slices.Index(encoded, key)
		if i < 0 {
			i = len(entries)
			entries, encoded = append(entries, p.entry), append(encoded, key)
		}
		entries[i].Environments = append(entries[i].Environments, p.environment)
	}
	missing := func(name string) bool { return !slices.Contains(entries[0].Environments, name) }
	if len(entries) == 1 && !slices.ContainsFunc(c.environments(), missing) {
		entries[0].Environments = nil
	}
	return entries
}

// checkOpens opens the workspace as the change would leave it. A new recipe may need an addon that the set lacks.
func (c *call) checkOpens(change output.Change) error {
	if _, err := c.openWith(change.NewSet, change.To); err != nil {
		return fmt.Errorf("after this update: %w", err)
	}
	return nil
}

// openWith opens the workspace with another lock, and unless set is nil another addons.yaml.
func (c *call) openWith(set []byte, l *lock.Lock) (*manifests.Workspace, error) {
	locked, err := l.Encode()
	if err != nil {
		return nil, err
	}
	next := fstest.MapFS{lock.FileName: {Data: locked}}
	if set != nil {
		next[manifests.SetFile] = &fstest.MapFile{Data: set}
	}
	return manifests.Open(overlay{next, c.whole.FS})
}

type overlay struct {
	top   fstest.MapFS
	below fs.FS
}

func (o overlay) Open(name string) (fs.File, error) {
	if o.top[name] != nil {
		return o.top.Open(name)
	}
	return o.below.Open(name)
}
