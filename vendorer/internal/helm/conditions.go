package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/variables"
)

// maxTests bounds the comparisons that are tried the other way. With more, install checks the variables' real values.
const maxTests = 32

// tryTyped is for a variable that stands where the chart has a boolean or a number. It passes only if it is merely printed as text.
func (s *survey) tryTyped(ctx context.Context, name string, leaves []object.Place) (isTyped bool, err error) {
	defaults, err := s.chart.AllValues(nil)
	if err != nil {
		return false, err
	}
	fallback, _ := s.defaultOf(name, leaves)
	for _, value := range []any{false, true, 7391.0} {
		text := fmt.Sprint(value)
		values := s.valuesWith(name, text, leaves...)
		var byChart, byDefault bool
		for _, leaf := range leaves {
			asInChart := fmt.Sprintf("%T", leaf.Exact.Get(defaults)) == fmt.Sprintf("%T", value)
			asInDefault := value == false && (fallback == "true" || fallback == "false")
			if leaf.Exact.Get(values) == text && (asInChart || asInDefault) {
				leaf.Exact.Set(values, value)
				byChart, byDefault = byChart || asInChart, byDefault || asInDefault
			}
		}
		if !byChart && !byDefault {
			continue
		}
		isTyped = isTyped || byChart
		differences, _, err := s.try(ctx, s.inputWith(values), filling(name, text))
		for _, d := range differences {
			// A default of "true" may as well be the text of a label.
			if byChart || d.Shape {
				err = cmp.Or(err, s.refuseUse(d, name))
			}
		}
		if err != nil {
			return isTyped, err
		}
	}
	return isTyped, nil
}

// tryAsCondition refuses a mention whose text goes nowhere, though its being there changes something. "false" is true to a template.
func (s *survey) tryAsCondition(ctx context.Context, name string, leaf object.Place) error {
	differences, failure, err := s.try(ctx, s.inputWith(s.valuesWith(name, plainTrial, leaf)), nil)
	if err != nil || failure != nil || len(differences) > 0 {
		return err
	}
	values := runtime.DeepCopyJSON(s.chart.Values)
	leaf.Exact.Set(values, "")
	differences, _, err = s.try(ctx, s.inputWith(values), nil)
	for _, d := range differences {
		err = cmp.Or(err, s.refuseUse(d, name))
	}
	return err
}

// followTests gives each test the other answer. Where that changes the shape, a value that is otherwise text
// still has a special case, and install has to look whether the real one meets it.
func (s *survey) followTests(ctx context.Context) error {
	for i, test := range s.tests {
		uses := s.chart.Mentions(test)
		if i >= maxTests {
			s.addCompared(uses)
			continue
		}
		in := s.input()
		in.Tests.Reversed = append(in.Tests.Reversed, test)
		differences, _, err := s.try(ctx, in, nil)
		for _, d := range differences {
			for _, use := range uses {
				_, isText := d.Was.(string)
				switch {
				case !s.isPrinted(use.Name):
					err = cmp.Or(err, s.refuseUse(d, use.Name))
				case isText && !d.Shape:
					h := s.holeAt(d.Object, d.Place)
					h.variables = append(h.variables, use.Name)
				default:
					s.addCompared(uses)
					s.warnings = append(s.warnings, fmt.Sprintf("the chart gives other objects for some values of the variable %s, and install refuses those", use.Name))
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) addCompared(uses []variables.Use) {
	for _, use := range uses {
		s.compared = append(s.compared, use.Name)
	}
}

// isPrinted reports a variable whose text reaches an object.
func (s *survey) isPrinted(name string) bool {
	inHole := func(h *hole) bool { return slices.Contains(h.variables, name) }
	inObject := func(o render.Object) bool { return s.mentions(fmt.Sprint(o.Object), name) }
	return slices.ContainsFunc(s.sortedHoles(), inHole) || slices.ContainsFunc(s.base.Objects, inObject)
}
