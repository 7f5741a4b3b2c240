package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/manifests"
)

// maxCalls bounds the work, since each call costs one more run of the templates.
const maxCalls = 500

// survey finds the holes of one rendering. It changes one answer or one variable at a time, and sees which fields follow.
type survey struct {
	chart    *holes.Chart
	declared map[string]manifests.Variable
	upgrade  bool

	// base is the rendering with stand-ins, which is the one that is reviewed.
	base *render.Output
	// tests are those that base made of variables.
	tests []string
	holes map[position]*hole
	// faults say, by position in base, why an object cannot be vendored.
	faults map[int]string
	// compared are the variables for which some value gives other objects.
	compared []string
	// notEmpty are the variables for which an empty value is not simply printed.
	notEmpty []string
	warnings []string
}

type position struct {
	object int
	path   object.Pointer
}

// hole is a field that follows calls or variables.
type hole struct {
	holes.Hole
	variables []string
}

func (s *survey) take(ctx context.Context) error {
	s.holes, s.faults = map[position]*hole{}, map[int]string{}
	if err := s.renderBase(ctx); err != nil {
		return err
	}
	if err := s.followCalls(ctx); err != nil {
		return err
	}
	return s.followVariables(ctx)
}

// input returns what base was rendered with, for the caller to change one thing.
func (s *survey) input() render.Input {
	return render.Input{Values: s.chart.Values, Chance: render.StandIns, Upgrade: s.upgrade, Tests: s.chart.Tests()}
}

// renderBase lets stand-ins through a chart's checks of form: where a comparison of one is the last before a failure, it is reversed.
func (s *survey) renderBase(ctx context.Context) error {
	var first error
	for {
		in := s.input()
		out, err := s.chart.Render(ctx, in)
		if in.Tests == nil || render.Stopped(err) {
			s.base = out
			return err
		}
		last := in.Tests.LastCheck
		if err == nil {
			s.base, s.tests = out, slices.Compact(slices.Sorted(slices.Values(in.Tests.Made)))
			return nil
		}
		first = cmp.Or(first, err)
		if last == "" || slices.Contains(s.chart.Reversed, last) {
			return fmt.Errorf("%w\nWhen vendoring, a variable is the text ${NAME}. If the chart needs a number, a boolean or a list there: %s", first, environmentAdvice)
		}
		s.chart.Reversed = append(s.chart.Reversed, last)
	}
}

// followCalls finds what chance and the clock change. Many charts make a random default and then do not use it.
func (s *survey) followCalls(ctx context.Context) error {
	if len(s.base.Calls) == 0 {
		return nil
	}
	all, err := s.withOpposite(ctx, func(render.Call) bool { return true })
	if err != nil || len(all) == 0 {
		return err
	}
	if len(s.base.Calls) > maxCalls {
		return fmt.Errorf("it generates %d values, and the limit is %d; set `values` that give them, or that turn that part off", len(s.base.Calls), maxCalls)
	}
	for _, call := range s.base.Calls {
		differences, err := s.withOpposite(ctx, func(other render.Call) bool { return other.ID == call.ID })
		if err != nil {
			return err
		}
		if err := s.attribute(differences, call); err != nil {
			return err
		}
	}
	// What no call changes by itself follows several together.
	all = slices.DeleteFunc(all, func(d holes.Difference) bool { return s.holes[position{d.Object, d.Exact}] != nil })
	return s.attribute(all, s.base.Calls...)
}

func (s *survey) withOpposite(ctx context.Context, chosen func(render.Call) bool) ([]holes.Difference, error) {
	in := s.input()
	in.Chance = func(call render.Call) (render.Answer, error) { return render.StandIn(call, "", chosen(call)), nil }
	out, err := s.chart.Render(ctx, in)
	if err != nil {
		return nil, err
	}
	differences, _ := holes.Compare(s.base.Objects, out.Objects, nil)
	return differences, nil
}

func (s *survey) attribute(differences []holes.Difference, calls ...render.Answered) error {
	var ids, functions []string
	for _, call := range calls {
		ids = append(ids, call.ID)
		functions = append(functions, call.Function)
	}
	for _, d := range differences {
		if !d.Shape {
			h := s.holeAt(d.Object, d.Place)
			h.Calls = append(h.Calls, ids...)
			continue
		}
		err := s.fault(d, fmt.Sprintf("%s would differ on every run, in its name, its shape or in being there at all, since the chart calls %s, "+
			"and install fills in only values. Set `values` that turn that part off or fix it, or drop the object with a patch that says `$patch: delete`",
			s.describe(d), strings.Join(slices.Compact(slices.Sorted(slices.Values(functions))), ", ")))
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) describe(d holes.Difference) string {
	if d.Object < 0 {
		return d.String()
	}
	return d.String() + " (in " + s.base.Objects[d.Object].Template + ")"
}

// fault leaves the refusal until the patches are in, unless it is about an object that no patch can see.
func (s *survey) fault(d holes.Difference, message string) error {
	if d.Object < 0 {
		return errors.New(message)
	}
	s.faults[d.Object] = cmp.Or(s.faults[d.Object], message)
	return nil
}

func (s *survey) holeAt(index int, at object.Place) *hole {
	key := position{index, at.Exact}
	if s.holes[key] == nil {
		o := s.base.Objects[index]
		field := object.IDOf(o.Unstructured).String() + " " + string(at.Named)
		if event := object.FirstEvent(object.Hook(o.Object)); event != "" {
			field = event + " " + field
		}
		s.holes[key] = &hole{Hole: holes.Hole{Field: field, Object: index, Path: at.Exact}}
	}
	return s.holes[key]
}

func (s *survey) sortedHoles() []*hole {
	return slices.SortedFunc(maps.Values(s.holes), func(a, b *hole) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Path, b.Path))
	})
}

// sample returns what a hole holds with stand-ins.
func (s *survey) sample(h *hole) any { return h.Path.Get(s.base.Objects[h.Object].Object) }

// rendering returns what install needs to know of the survey.
func (s *survey) rendering() holes.Rendering {
	r := holes.Rendering{Digest: holes.Digest(s.base.Objects), Dropped: slices.Sorted(maps.Keys(s.faults))}
	for _, h := range s.sortedHoles() {
		r.Holes = append(r.Holes, h.Hole)
	}
	return r
}
