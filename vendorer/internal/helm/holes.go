package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/internal/vendored"
)

// Holes carries the holes of one addon's charts through kustomize and the patches. Until the files are written,
// each is a placeholder, which those can move or drop like any text. The zero value is ready for use.
type Holes struct {
	charts       []*candidate
	placeholders map[string]Placed
	// notEmpty has, by chart, the variables that it does not simply print when they are empty.
	notEmpty map[string][]string
	// literals are the texts among the user's values, by their paths.
	literals map[string]string
}

// candidate is a chart that is kept if any of its holes is left after the patches.
type candidate struct {
	name  string
	files render.Files
	holes.Kept
}

// Placed is a hole in a patched object.
type Placed struct {
	In *unstructured.Unstructured
	holes.Marked
	// Placeholder is what the object holds there. Sample is what it would hold with stand-ins.
	Placeholder string
	Sample      any
	Variables   []string
}

// faultField holds the reason for which an object must not outlive the patches.
const faultField = "kubectl-addons/fault"

// A placeholder has the form of a variable, so that checks judge it by its type alone.
var placeholder = regexp.MustCompile(`\$\{` + variables.HolePrefix + `[0-9a-f]{16}\}`)

var unsafeInName = regexp.MustCompile(`[^a-z0-9-]`)

// add returns the objects of a chart's surveys. upgrade may be nil.
func (h *Holes) add(files render.Files, values map[string]any, install, upgrade *survey) []*unstructured.Unstructured {
	h.addLiterals(values)
	c := &candidate{name: unsafeInName.ReplaceAllString(strings.ToLower(install.chart.Name), "-"), files: files, Kept: install.chart.Kept}
	if slices.ContainsFunc(h.charts, func(other *candidate) bool { return other.name == c.name }) {
		c.name = fmt.Sprintf("%s.%d", c.name, len(h.charts)+1)
	}
	if h.notEmpty == nil {
		h.notEmpty = map[string][]string{}
	}
	h.notEmpty[c.name] = append(h.notEmpty[c.name], install.notEmpty...)
	install.markPlain()
	hasHoles := len(install.holes) > 0
	if upgrade != nil {
		h.notEmpty[c.name] = append(h.notEmpty[c.name], upgrade.notEmpty...)
		upgrade.markPlain()
		hasHoles = hasHoles || len(upgrade.holes) > 0
	}
	if hasHoles {
		h.charts = append(h.charts, c)
		c.Install = install.rendering()
	}
	objects := h.mark(c.name, install)
	if upgrade == nil {
		return objects
	}
	objects = bothVariants(objects, h.mark(c.name, upgrade))
	// Where only the holes differ, as when an upgrade looks up its password, install has no need to tell the two apart.
	if hasHoles && slices.ContainsFunc(objects, func(u *unstructured.Unstructured) bool { return OnlyOn(u) != "" }) {
		c.Upgrade = new(upgrade.rendering())
	}
	return objects
}

// mark returns a survey's objects with placeholders and faults.
func (h *Holes) mark(chart string, s *survey) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(s.base.Objects))
	for i, o := range s.base.Objects {
		objects[i] = o.Unstructured
	}
	own := func(i int) map[string]any {
		if objects[i] == s.base.Objects[i].Unstructured {
			objects[i] = objects[i].DeepCopy()
		}
		return objects[i].Object
	}
	if h.placeholders == nil {
		h.placeholders = map[string]Placed{}
	}
	for _, found := range s.sortedHoles() {
		p := Placed{Sample: s.sample(found), Variables: slices.Compact(slices.Sorted(slices.Values(found.variables)))}
		p.Marker = holes.Marker{From: s.origins(found.Calls, p.Variables), Chart: chart, Field: found.Field, Like: s.like(p.Sample)}
		if p.Like == p.From || p.Like == "<"+p.From+">" {
			p.Like = ""
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", p.Marker))
		p.Placeholder = fmt.Sprintf("${%s%x}", variables.HolePrefix, sum[:8])
		h.placeholders[p.Placeholder] = p
		found.Path.Set(own(found.Object), p.Placeholder)
	}
	for i, message := range s.faults {
		own(i)[faultField] = message
	}
	return objects
}

// origins lists functions, and then variables as the values mention them, so that a mention's default still counts.
func (s *survey) origins(callIDs, names []string) string {
	var functions, mentions []string
	for _, call := range s.base.Calls {
		if slices.Contains(callIDs, call.ID) {
			functions = append(functions, call.Function)
		}
	}
	for _, use := range variables.Uses(runtime.DeepCopyJSON(s.chart.Values)) {
		switch {
		case !slices.Contains(names, use.Name):
		case use.HasDefault:
			mentions = append(mentions, "${"+use.Name+":="+use.Default+"}")
		default:
			mentions = append(mentions, "${"+use.Name+"}")
		}
	}
	slices.Sort(functions)
	slices.Sort(mentions)
	return strings.Join(slices.Compact(append(functions, mentions...)), ", ")
}

// like returns a sample as a reviewer is to see it, or "" for one that tells nothing, such as a checksum.
func (s *survey) like(sample any) string {
	text, _ := sample.(string)
	plain := holes.Plain(text)
	var pairs []string
	for _, call := range s.base.Calls {
		for _, part := range [][2]string{{call.Answer.Text, call.Function}, {call.Answer.Key, "key of " + call.Function}} {
			if standIn, name := part[0], part[1]; len(standIn) >= holes.MinStandIn || standIn != "" && standIn == plain {
				pairs = append(pairs, standIn, "<"+name+">", holes.Encode(standIn), "<"+name+", in base64>")
			}
		}
	}
	shown := strings.NewReplacer(pairs...).Replace(plain)
	if shown == plain && !strings.ContainsAny(plain, " \n${") {
		return ""
	}
	return shown
}

// Settled is what is left of an addon's holes after its patches.
type Settled struct {
	Objects []*unstructured.Unstructured
	Placed  []Placed
	// Files are those of the kept charts, by their paths in the addon's folder.
	Files map[string][]byte
	// NotEmpty are the variables whose empty value only a chart that is not kept could fill in rightly.
	NotEmpty []string
	Warnings []string
}

// Settle refuses the objects that cannot be vendored and are still there, and packs the charts that still have a hole.
func (h *Holes) Settle(ctx context.Context, objects []*unstructured.Unstructured) (Settled, error) {
	settled := Settled{Objects: joinVariants(objects), Files: map[string][]byte{}}
	var faults []string
	for _, u := range settled.Objects {
		if message := object.Get[string](u.Object, faultField); message != "" {
			faults = append(faults, message)
		} else if len(h.charts) > 0 {
			placed, more := h.find(u)
			settled.Placed = append(settled.Placed, placed...)
			faults = append(faults, more...)
		}
	}
	if len(faults) > 0 {
		return Settled{}, errors.New(strings.Join(slices.Compact(slices.Sorted(slices.Values(faults))), "\n"))
	}
	for _, c := range h.charts {
		if slices.ContainsFunc(settled.Placed, func(p Placed) bool { return p.Chart == c.name }) {
			files, err := c.pack(ctx)
			if err != nil {
				return Settled{}, fmt.Errorf("keeping the chart of %s: %w", c.name, err)
			}
			maps.Copy(settled.Files, files)
			delete(h.notEmpty, c.name)
		}
	}
	settled.NotEmpty = slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(h.notEmpty))...))))
	settled.Warnings = h.literalsInSecrets(settled)
	return settled, nil
}

var containerImage = regexp.MustCompile(`[cC]ontainers/\d+/image$`)

func (h *Holes) find(u *unstructured.Unstructured) (placed []Placed, faults []string) {
	object.Walk(u.Object, func(at object.Place, value any) bool {
		text, _ := value.(string)
		p, isWhole := h.placeholders[text]
		where := object.IDOf(u).String() + " " + string(at.Named)
		switch {
		case isWhole && containerImage.MatchString(string(at.Exact)):
			faults = append(faults, fmt.Sprintf("%s follows %s, so it cannot be pinned; write the image out in `values`", where, p.From))
		case isWhole && !holes.IsIdentity(at.Exact):
			p.In, p.Place = u, at
			placed = append(placed, p)
		case placeholder.MatchString(text):
			p = h.placeholders[placeholder.FindString(text)]
			faults = append(faults, fmt.Sprintf("%s is made of %s, which is known only at install; a patch or a replacement may move such a value only whole, and not to a name",
				where, p.Field))
		}
		return true
	})
	return placed, faults
}

// pack also opens the result as install will, to be sure that it gives what was reviewed.
func (c *candidate) pack(ctx context.Context) (map[string][]byte, error) {
	archive, err := c.files.Pack()
	if err != nil {
		return nil, err
	}
	description, err := c.Encode()
	if err != nil {
		return nil, err
	}
	name := path.Join(vendored.KeptFolder, c.name)
	opened, err := holes.Open(name+".yaml", description, archive)
	if err != nil {
		return nil, err
	}
	_, err = opened.Reviewed(ctx, false)
	if c.Upgrade != nil {
		_, upgradeErr := opened.Reviewed(ctx, true)
		err = cmp.Or(err, upgradeErr)
	}
	return map[string][]byte{name + ".tgz": archive, name + ".yaml": description}, err
}
