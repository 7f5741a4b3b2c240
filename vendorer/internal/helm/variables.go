package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/variables"
)

const environmentAdvice = variables.EnvironmentAdvice

// trial is a value that shows what templates do to a variable.
type trial struct {
	text string
	// breaksYAML says that the text may well upset a template that does not quote it, which is no fault of the variable.
	breaksYAML bool
}

const plainTrial = "trial7x"

var trials = []trial{
	{text: plainTrial},
	{text: strings.Repeat("Trial.7-x_Y/z,", 20) + "end"}, // for changes of case, cuts and splits
	{text: "7391"},                           // for sums, and for toYaml, which quotes it
	{text: `a"b\c'd<e>&f`, breaksYAML: true}, // for quotes and escapes
	{text: "a\"b'c: d\ne", breaksYAML: true}, // for indenting
}

// withMentions returns values with those of the chart's own defaults that mention a variable, and the variables that they mention.
func withMentions(values, all map[string]any, declared holes.Kept) (_ map[string]any, names []string) {
	if len(declared.Variables) == 0 {
		return values, nil
	}
	var mentioning func(from map[string]any, isTop bool) map[string]any
	mentioning = func(from map[string]any, isTop bool) map[string]any {
		found := map[string]any{}
		for key, value := range from {
			if inner, isMap := value.(map[string]any); isMap {
				// Each dependency has a copy of the globals.
				if inner = mentioning(inner, false); len(inner) > 0 && (isTop || key != "global" || all["global"] == nil) {
					found[key] = inner
				}
				continue
			}
			for _, use := range declared.Mentions(fmt.Sprint(value)) {
				found[key] = value
				names = append(names, use.Name)
			}
		}
		return found
	}
	values = Merge(mentioning(all, true), values)
	return values, slices.Compact(slices.Sorted(slices.Values(names)))
}

func (s *survey) mentions(text, name string) bool {
	return slices.ContainsFunc(s.chart.Mentions(text), func(use variables.Use) bool { return use.Name == name })
}

// followVariables finds the fields in which a variable does not simply stand as it was written.
func (s *survey) followVariables(ctx context.Context) error {
	for _, name := range s.chart.Variables {
		if err := s.followVariable(ctx, name); err != nil {
			return err
		}
	}
	if err := s.followTests(ctx); err != nil {
		return err
	}
	s.refuseUnfilled()
	return nil
}

func (s *survey) followVariable(ctx context.Context, name string) error {
	var leaves []object.Place
	object.Walk(s.chart.Values, func(at object.Place, value any) bool {
		if text, isText := value.(string); isText && s.mentions(text, name) {
			leaves = append(leaves, at)
		}
		return true
	})
	isTyped, err := s.tryTyped(ctx, name, leaves)
	if isTyped || err != nil {
		return err
	}
	if err := s.tryTexts(ctx, name, leaves); err != nil {
		return err
	}
	if err := s.tryEmpty(ctx, name, leaves); err != nil {
		return err
	}
	for _, leaf := range leaves {
		if err := s.tryAsCondition(ctx, name, leaf); err != nil {
			return err
		}
	}
	return nil
}

func filling(name, text string) func(variables.Use) (string, bool) {
	return func(use variables.Use) (string, bool) { return text, use.Name == name }
}

// valuesWith returns the values with a variable filled in at some leaves.
func (s *survey) valuesWith(name, text string, leaves ...object.Place) map[string]any {
	values := runtime.DeepCopyJSON(s.chart.Values)
	for _, leaf := range leaves {
		leaf.Exact.Set(values, variables.FillString(leaf.Exact.Get(values).(string), filling(name, text)))
	}
	return values
}

// try returns how other values change the rendering. A chart may well refuse a made-up value; failure then says why.
func (s *survey) try(ctx context.Context, in render.Input, fill func(variables.Use) (string, bool)) (_ []holes.Difference, failure, err error) {
	out, err := s.chart.Render(ctx, in)
	if render.Stopped(err) {
		return nil, nil, err
	}
	if err != nil {
		return nil, err, nil
	}
	differences, _ := holes.Compare(s.base.Objects, out.Objects, fill)
	return differences, nil, nil
}

func (s *survey) inputWith(values map[string]any) render.Input {
	in := s.input()
	in.Values = values
	return in
}

func (s *survey) tryTexts(ctx context.Context, name string, leaves []object.Place) error {
	all := slices.Clone(trials)
	if text, ok := s.defaultOf(name, leaves); ok {
		all = append(all, trial{text: text})
	}
	var failures []error
	for _, t := range all {
		in := s.inputWith(s.valuesWith(name, t.text, leaves...))
		in.Tests.IgnoreFail = len(s.chart.Reversed) > 0 && t.text != ""
		differences, failure, err := s.try(ctx, in, filling(name, t.text))
		if err != nil {
			return err
		}
		if failure != nil {
			failures = append(failures, failure)
		}
		for _, d := range differences {
			_, isText := d.Was.(string)
			switch {
			case d.Retyped():
			case isText && !d.Shape:
				s.addVariable(d, name)
			case !t.breaksYAML:
				err = cmp.Or(err, s.refuseUse(d, name))
			}
		}
		if err != nil {
			return err
		}
	}
	if len(failures) == len(all) {
		return fmt.Errorf("it takes no trial value for the variable %s, so what it does with one is not known; vendor with a made-up default of the right form, which can then be removed: %w", name, failures[0])
	}
	return nil
}

// defaultOf returns the declared default, or else one that a mention has.
func (s *survey) defaultOf(name string, leaves []object.Place) (string, bool) {
	if text := s.declared[name].Default; text != nil {
		return *text, true
	}
	for _, leaf := range leaves {
		for _, use := range s.chart.Mentions(leaf.Exact.Get(s.chart.Values).(string)) {
			if use.Name == name && use.HasDefault {
				return use.Default, true
			}
		}
	}
	return "", false
}

// tryEmpty notes a variable for which the chart has a default or leaves something out, which filling in text cannot do.
func (s *survey) tryEmpty(ctx context.Context, name string, leaves []object.Place) error {
	differences, failure, err := s.try(ctx, s.inputWith(s.valuesWith(name, "", leaves...)), filling(name, ""))
	if failure != nil || slices.ContainsFunc(differences, func(d holes.Difference) bool { return !d.Retyped() }) {
		s.notEmpty = append(s.notEmpty, name)
	}
	return err
}

func (s *survey) addVariable(d holes.Difference, name string) {
	h := s.holeAt(d.Object, d.Place)
	if !slices.Contains(h.variables, name) {
		h.variables = append(h.variables, name)
	}
	// With the variable filled in, what is left of it was in the template, where install does not look.
	if s.mentions(holes.Plain(fmt.Sprint(d.Now)), name) && s.mentions(holes.Plain(fmt.Sprint(s.sample(h))), name) {
		s.refuseLiteral(h, name)
	}
}

func (s *survey) refuseUse(d holes.Difference, name string) error {
	return s.fault(d, fmt.Sprintf("the variable %s decides more than text: it changes %s. %s", name, s.describe(d), environmentAdvice))
}

// refuseUnfilled gives each hole the variables that stand in it as they were written, and refuses one that does not come from the values.
func (s *survey) refuseUnfilled() {
	declared := holes.Kept{Variables: slices.Collect(maps.Keys(s.declared))}
	for _, h := range s.holes {
		for _, use := range declared.Mentions(holes.Plain(fmt.Sprint(s.sample(h)))) {
			h.variables = append(h.variables, use.Name)
			if !slices.Contains(s.chart.Variables, use.Name) {
				s.refuseLiteral(h, use.Name)
			}
		}
	}
}

func (s *survey) refuseLiteral(h *hole, name string) {
	s.faults[h.Object] = fmt.Sprintf("%s is filled in by the chart at install, and has ${%s} from a template or file of the chart, which would stay as it is; "+
		"pass it through `values`", h.Field, name)
}

// markPlain makes holes of fields in which a variable stands as it was written: in a Secret, so that no other tool
// installs that text as a password, and wherever a compared variable is, so that the chart is kept.
func (s *survey) markPlain() {
	if len(s.holes) == 0 && len(s.compared) == 0 || len(s.chart.Variables) == 0 {
		return
	}
	for i, o := range s.base.Objects {
		object.Walk(o.Object, func(at object.Place, value any) bool {
			text, _ := value.(string)
			uses := s.chart.Mentions(text)
			isCompared := slices.ContainsFunc(uses, func(use variables.Use) bool { return slices.Contains(s.compared, use.Name) })
			isSecret := len(uses) > 0 && o.GetKind() == object.Secret.Kind && strings.HasPrefix(string(at.Exact), "/stringData/")
			if (isCompared || isSecret) && s.holes[position{i, at.Exact}] == nil && !holes.IsIdentity(at.Exact) {
				h := s.holeAt(i, at)
				h.Plain = true
				for _, use := range uses {
					h.variables = append(h.variables, use.Name)
				}
			}
			return true
		})
	}
}
