package vendorer

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"testing/fstest"

	"example.com/kubectl-addons/internal/setfile"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer/internal/output"
)

// change gathers what the run has to write.
func (r *run) change() (output.Change, error) {
	c := output.Change{From: r.workspace.Lock, To: &lock.Lock{Addons: r.entries()}, Force: r.Force}
	if len(r.Names) > 0 {
		c.To.Addons = append(c.To.Addons, r.left...)
	}
	set := r.setText
	for _, j := range r.jobs {
		c.Files = append(c.Files, j.files...)
		if j.bumped {
			var err error
			if set, err = setfile.SetVersion(set, r.index(j.addon.ID()), j.addon.Version); err != nil {
				return c, err
			}
		}
	}
	if !bytes.Equal(set, r.setText) {
		c.OldSet, c.NewSet = r.setText, set
	}
	if slices.ContainsFunc(r.jobs, func(j *job) bool { return j.bumped || j.newRecipe }) {
		return c, r.checkOpens(c)
	}
	return c, nil
}

// checkOpens opens the workspace as the change would leave it. A new recipe may need an addon that the set lacks.
func (r *run) checkOpens(c output.Change) error {
	locked, err := c.To.Encode()
	if err != nil {
		return err
	}
	next := fstest.MapFS{lock.FileName: {Data: locked}}
	if c.NewSet != nil {
		next[manifests.SetFile] = &fstest.MapFile{Data: c.NewSet}
	}
	if _, err := manifests.Open(overlay{next, r.workspace.FS}); err != nil {
		return fmt.Errorf("after this update: %w", err)
	}
	return nil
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
