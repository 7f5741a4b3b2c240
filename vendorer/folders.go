package vendorer

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/kubectl-addons/lock"
)

// maxNamed is how many environments a folder is named after, and maxSubfolder keeps paths within what Windows allows.
const (
	maxNamed     = 3
	maxSubfolder = 40
)

// placement is one addon in one environment, on its way into the new lock.
type placement struct {
	environment string
	entry       lock.Addon
	// old is nil for an addon that is new to the environment, and job for one that the call is not for.
	old *lock.Addon
	job *job
	// fixed says that its files must not move.
	fixed bool
}

// inSubfolder returns the entry with its files moved to another subfolder.
func inSubfolder(entry lock.Addon, subfolder string) lock.Addon {
	from, to := path.Join("/", entry.Subfolder, entry.ID())+"/", path.Join("/", subfolder, entry.ID())+"/"
	entry.Subfolder = subfolder
	entry.Files = slices.Clone(entry.Files)
	for i, f := range entry.Files {
		if at := strings.LastIndex(f.Path, from); at >= 0 {
			entry.Files[i].Path = f.Path[:at] + to + f.Path[at+len(from):]
		}
	}
	return entry
}

// content is equal for entries that can share a folder.
func content(entry lock.Addon) string {
	var lines []string
	for _, f := range inSubfolder(entry, "").Files {
		lines = append(lines, f.Path+" "+f.Hash)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// group is the environments in which an addon has the same files.
type group []*placement

func groupsOf(placements []*placement) []group {
	var groups []group
	places := map[string]int{}
	for _, p := range placements {
		key := content(p.entry)
		if _, seen := places[key]; !seen {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], p)
	}
	return groups
}

func (p *placement) changed() bool { return p.old == nil || content(*p.old) != content(p.entry) }

// chooseSubfolders returns the subfolder for each placement of one addon, "" being the plain folder.
// Files move only with a change to them or to who shares them. A tool that syncs a folder must not find
// another environment's files there, so a folder stays with one of those who had it.
func chooseSubfolders(placements []*placement) map[*placement]string {
	chosen := map[*placement]string{}
	taken := map[string]bool{}
	choose := func(p *placement, subfolder string) {
		chosen[p] = subfolder
		taken[subfolder] = taken[subfolder] || len(p.entry.Files) > 0
	}
	groups := groupsOf(placements)
	all := group(placements)
	var unplaced []group
	for _, g := range groups {
		fixed := slices.IndexFunc(g, func(p *placement) bool { return p.fixed })
		if fixed < 0 && len(g[0].entry.Files) > 0 && (slices.ContainsFunc(g, (*placement).changed) || g.isMisnamed()) {
			unplaced = append(unplaced, g)
			continue
		}
		for _, p := range g {
			if p.fixed || fixed < 0 || !p.changed() {
				choose(p, p.entry.Subfolder)
			} else {
				choose(p, g[fixed].entry.Subfolder)
			}
		}
	}
	// The largest group chooses first, and of equal ones the later, which is nearer to production.
	slices.Reverse(unplaced)
	slices.SortStableFunc(unplaced, func(a, b group) int { return cmp.Compare(len(b), len(a)) })
	plainIsNew := !all.had("")
	for _, g := range unplaced {
		subfolder := ""
		mayBePlain := g.had("") || plainIsNew && (len(groups) == 1 || len(g) > 1)
		if taken[""] || !mayBePlain {
			subfolder = g.name(func(name string) bool { return taken[name] || all.had(name) && !g.had(name) })
		}
		for _, p := range g {
			choose(p, subfolder)
		}
	}
	return chosen
}

func (g group) had(subfolder string) bool {
	return slices.ContainsFunc(g, func(p *placement) bool { return p.old != nil && len(p.old.Files) > 0 && p.old.Subfolder == subfolder })
}

// isMisnamed reports a folder that is named only after environments which have left it.
func (g group) isMisnamed() bool {
	subfolder := g[0].entry.Subfolder
	named := strings.FieldsFunc(subfolder, func(r rune) bool { return strings.ContainsRune("@+_", r) })
	return subfolder != "" && !strings.HasSuffix(subfolder, "_more") && !slices.ContainsFunc(g, func(p *placement) bool { return slices.Contains(named, p.environment) })
}

func (g group) name(isTaken func(string) bool) string {
	var names []string
	for _, p := range g {
		names = append(names, p.environment)
	}
	name := "@" + strings.Join(names, "+")
	if len(names) > maxNamed || len(names) > 1 && len(name) > maxSubfolder {
		name = fmt.Sprintf("@%s+%d_more", names[0], len(names)-1)
	}
	free := name
	for n := 2; isTaken(free); n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	return free
}
