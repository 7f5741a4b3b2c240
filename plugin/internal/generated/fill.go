package generated

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/variables"
)

// Site is a hole in a vendored object.
type Site struct {
	// Field names the chart's field that fills it.
	Field string
	// Place names the object and its own field, such as `Secret ops/db /data/password`.
	Place    string
	InSecret bool
	// HasVariables says that a variable has a part in it.
	HasVariables bool
	// Live is the text that the cluster has there, or "".
	Live string
	// InDoubt says that Live may hold a generated value of which nothing is stored: after another tool, or a loss of the store.
	InDoubt bool

	// Value is what Fill has found for it.
	Value any

	hole holes.Hole
	// pattern is what it holds with the real variables and with stand-ins for all that is generated.
	pattern string
	calls   []*call
}

// Request is one kept chart with its sites.
type Request struct {
	Chart     *holes.Chart
	Upgrade   bool
	Variables func(variables.Use) (string, bool)
	Sites     []*Site
}

// Filler fills the charts of one addon.
type Filler struct {
	// Anew lists the live fields that get another generated value, each with the reason.
	Anew []string

	// left are the stored values that no call has claimed, and used those that are in use.
	left, used []*Value
	places     []string
	// lastWritten and written are Store.Written before and after.
	lastWritten, written map[string]string
}

// NewFiller starts from what is stored. places are those of the sites of all the addon's charts.
func NewFiller(stored Store, places []string) *Filler {
	return &Filler{left: stored.Values, places: places, lastWritten: stored.Written, written: map[string]string{}}
}

// Store returns what is to be stored after the charts that were filled.
func (f *Filler) Store() Store {
	values := slices.Clone(f.used)
	for _, old := range f.left {
		isTaken := func(v *Value) bool {
			return slices.ContainsFunc(v.Places, func(place string) bool { return slices.Contains(old.Places, place) && !isMinor(place) })
		}
		if !slices.ContainsFunc(f.used, isTaken) && slices.ContainsFunc(old.Places, func(place string) bool { return !isMinor(place) }) {
			unused := *old
			unused.Unused = true
			values = append(values, &unused)
		}
	}
	return Store{Values: values, Written: f.written}
}

// call is one call of the chart that has a part in a site.
type call struct {
	// Answered has the stand-in that the patterns hold.
	render.Answered
	sites []*Site
	leads map[string]string

	value *Value
	// found is set while the value is one that was read from a live object.
	found *finding
	// isGuess says that the stored value was not in use for these very fields, so a live one wins over it.
	isGuess bool
	// isNew says that it had no value, and remade why the one that it had no longer fits.
	isNew  bool
	remade string
}

func (c *call) places() []string {
	var places []string
	for _, s := range c.sites {
		places = append(places, s.Place)
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

func (c *call) isSecret(place string) bool {
	return slices.ContainsFunc(c.sites, func(s *Site) bool { return s.Place == place && s.InSecret })
}

// run is the work on one Request.
type run struct {
	Request
	reviewed  *render.Output
	rendering holes.Rendering
	values    map[string]any
	calls     []*call
	// standIns are all that the patterns may hold.
	standIns []render.Answered
	// seed makes the answers that reach no site, which must not be guessable should they reach one after all.
	seed string
}

// Fill gives each site its Value. It refuses unless all else that the chart gives equals what was reviewed.
func (f *Filler) Fill(ctx context.Context, request Request) (err error) {
	r := &run{Request: request, rendering: request.Chart.Rendering(request.Upgrade), seed: rand.Text()}
	if r.reviewed, err = r.Chart.Reviewed(ctx, r.Upgrade); err != nil {
		return err
	}
	r.values = runtime.DeepCopyJSON(r.Chart.Values)
	variables.Fill(r.values, r.fillVariable)
	if err := r.findCalls(ctx); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, v := range f.left {
		for _, place := range v.Places {
			known[place] = known[place] || !v.Unused
		}
	}
	f.left = claim(r.calls, f.left, f.places)
	r.recoverLive()
	for again := true; again; again = r.reconsiderLive() {
		if err := r.fillSites(ctx); err != nil {
			return err
		}
	}
	if err := r.keepLive(known, f.lastWritten); err != nil {
		return err
	}
	for _, s := range r.Sites {
		if s.isOneValue() {
			f.written[s.Place] = hashOf(textOf(s.Value))
		}
	}
	for _, c := range r.calls {
		c.value.Function, c.value.Places, c.value.Leads, c.value.Unused = c.Function, c.places(), c.leads, false
		f.used = append(f.used, c.value)
	}
	f.Anew = append(f.Anew, r.anew()...)
	return nil
}

func (r *run) fillVariable(use variables.Use) (string, bool) {
	if !slices.Contains(r.Chart.Variables, use.Name) {
		return "", false
	}
	return r.Variables(use)
}

// findCalls ties sites to calls, and gives each site its pattern.
func (r *run) findCalls(ctx context.Context) error {
	for _, s := range r.Sites {
		i := slices.IndexFunc(r.rendering.Holes, func(h holes.Hole) bool { return h.Field == s.Field })
		if i < 0 {
			return fmt.Errorf("%w: it has no hole %s", holes.ErrNotReviewed, s.Field)
		}
		s.hole = r.rendering.Holes[i]
	}
	if len(r.reviewed.Calls) == 0 {
		return nil
	}
	out, objects := r.reviewed, objectsOf(r.reviewed)
	if len(r.Chart.Variables) > 0 {
		var err error
		if out, objects, err = r.render(ctx, render.StandIns); err != nil {
			return err
		}
	}
	r.standIns = out.Calls
	for i, answered := range out.Calls {
		c := &call{Answered: answered, leads: map[string]string{}}
		for _, s := range r.Sites {
			if slices.Contains(s.hole.Calls, answered.ID) {
				s.pattern = textOf(valueAt(objects, s.hole))
				s.calls = append(s.calls, c)
				c.sites = append(c.sites, s)
				// From the reviewed text, which has no variable's value.
				if lead := leadOf(r.sample(s.hole.Object, s.hole.Path), r.reviewed.Calls[i].Answer.Text, r.reviewed.Calls); lead != "" {
					c.leads[s.Place] = lead
				}
			}
		}
		if len(c.sites) > 0 {
			r.calls = append(r.calls, c)
		}
	}
	return r.checkOtherCalls(ctx, objects)
}

func objectsOf(out *render.Output) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, o := range out.Objects {
		objects = append(objects, o.Unstructured)
	}
	return objects
}

func valueAt(objects []*unstructured.Unstructured, h holes.Hole) any {
	if objects[h.Object] == nil {
		return nil
	}
	return h.Path.Get(objects[h.Object].Object)
}

func textOf(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func (r *run) sample(index int, path object.Pointer) string {
	text, _ := path.Get(r.reviewed.Objects[index].Object).(string)
	return text
}

// fillSites renders with real answers. An authority that turns out to be of no use is dropped, and the rendering begun again.
func (r *run) fillSites(ctx context.Context) error {
	var objects []*unstructured.Unstructured
	for again := true; again; {
		again = false
		var err error
		_, objects, err = r.render(ctx, func(asked render.Call) (render.Answer, error) {
			answer, err := r.answer(asked)
			again = again || errors.Is(err, errNoSigningKey)
			return answer, err
		})
		if err != nil && !again {
			return err
		}
	}
	for _, s := range r.Sites {
		s.Value = valueAt(objects, s.hole)
		sample := r.sample(s.hole.Object, s.hole.Path)
		_, isText := s.Value.(string)
		switch {
		case s.hole.Plain:
			s.Value = variables.FillString(sample, r.fillVariable)
		case !isText && sample != "":
			return fmt.Errorf("its template does not quote %s, and YAML takes this value for something other than text; give another value", s.Field)
		}
	}
	return nil
}

// anew names the live fields that change because a value is made again.
func (r *run) anew() []string {
	var notes []string
	for _, s := range r.Sites {
		if s.Live == "" || s.Live == textOf(s.Value) || isMinor(s.Place) {
			continue
		}
		for _, c := range s.calls {
			if c.remade != "" {
				notes = append(notes, s.Place+", since "+c.remade)
				break
			}
			if c.isNew && c.Function != render.Clock {
				notes = append(notes, s.Place+", since no earlier result of "+c.Function+" is found in it")
				break
			}
		}
	}
	return notes
}
