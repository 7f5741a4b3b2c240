package helm

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/vendored"
)

// asksForEvent spares most charts a second run.
func asksForEvent(files render.Files, values map[string]any) bool {
	mentions := func(text []byte) bool {
		return bytes.Contains(text, []byte("IsUpgrade")) || bytes.Contains(text, []byte("IsInstall"))
	}
	for _, data := range files {
		if mentions(data) {
			return true
		}
	}
	return mentions(fmt.Append(nil, values))
}

// surveyUpgrade returns nil for a chart that gives the same for an upgrade as for an install.
func surveyUpgrade(ctx context.Context, install *survey) (*survey, []string, error) {
	in := install.input()
	in.Upgrade = true
	alone, err := install.chart.Run(ctx, in)
	if render.Stopped(err) {
		return nil, nil, err
	}
	if err == nil && holes.Digest(alone.Objects) == holes.Digest(install.base.Objects) {
		return nil, nil, nil
	}
	following, err := install.chart.Render(ctx, in)
	if render.Stopped(err) {
		return nil, nil, err
	}
	if err != nil {
		reason, _, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
		return nil, []string{"upgrades get what the chart gives for an install, since it renders no upgrade without a cluster: " + reason}, nil
	}
	if err := install.findUnseen(ctx, in, following); err != nil {
		return nil, nil, err
	}
	upgrade := &survey{chart: install.chart, declared: install.declared, upgrade: true}
	if err := upgrade.take(ctx); err != nil {
		return nil, nil, fmt.Errorf("for an upgrade: %w", err)
	}
	return upgrade, nil, nil
}

// findUnseen looks for what a chart gives only while lookup does not find it. A cluster may lack that at an upgrade too.
func (s *survey) findUnseen(ctx context.Context, upgrade render.Input, following *render.Output) error {
	has := func(out *render.Output, o render.Object) bool {
		return slices.ContainsFunc(out.Objects, func(other render.Object) bool { return object.IDOf(other.Unstructured) == object.IDOf(o.Unstructured) })
	}
	for _, o := range s.base.Objects {
		if o.GetKind() != object.Secret.Kind && o.GetKind() != object.ConfigMap.Kind || has(following, o) {
			continue
		}
		before := s.chart.Unseen
		s.chart.Unseen = append(slices.Clone(before), o.GetKind()+" "+o.GetName())
		out, err := s.chart.Render(ctx, upgrade)
		if render.Stopped(err) {
			return err
		}
		if err != nil || !has(out, o) {
			s.chart.Unseen = before
		}
	}
	return nil
}

// onlyOnField holds an object's event until TakeOnlyOn. No patch of the metadata can remove it.
const onlyOnField = "kubectl-addons/only-on"

// OnlyOn returns the event for which an object is, or "" for both.
func OnlyOn(u *unstructured.Unstructured) string { return object.Get[string](u.Object, onlyOnField) }

// TakeOnlyOn returns the event of each object that has one, and removes it from the object.
func TakeOnlyOn(objects []*unstructured.Unstructured) map[*unstructured.Unstructured]string {
	events := map[*unstructured.Unstructured]string{}
	for _, u := range objects {
		if event := OnlyOn(u); event != "" {
			events[u] = event
			delete(u.Object, onlyOnField)
		}
	}
	return events
}

func withEvent(u *unstructured.Unstructured, event string) *unstructured.Unstructured {
	// The fields below are shared with the other rendering, and patches change them in place.
	u = u.DeepCopy()
	u.Object[onlyOnField] = event
	return u
}

// bothVariants returns what the two renderings share, and with its event what only one has.
func bothVariants(install, upgrade []*unstructured.Unstructured) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	upgrade = slices.Clone(upgrade)
	for _, u := range install {
		i := slices.IndexFunc(upgrade, func(other *unstructured.Unstructured) bool {
			return other == u || other.GetName() == u.GetName() && reflect.DeepEqual(other.Object, u.Object)
		})
		if i < 0 {
			objects = append(objects, withEvent(u, vendored.Install))
		} else {
			objects = append(objects, u)
			upgrade = slices.Delete(upgrade, i, i+1)
		}
	}
	for _, u := range upgrade {
		objects = append(objects, withEvent(u, vendored.Upgrade))
	}
	return objects
}

// joinVariants makes one object of two that patches have made equal.
func joinVariants(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	events := TakeOnlyOn(objects)
	if len(events) == 0 {
		return objects
	}
	without := func(event string) []*unstructured.Unstructured {
		return slices.DeleteFunc(slices.Clone(objects), func(u *unstructured.Unstructured) bool { return events[u] == event })
	}
	return bothVariants(without(vendored.Upgrade), without(vendored.Install))
}
