package holes

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/render"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/internal/yamlfile"
)

const kind = "ChartHoles"

// Kept says how to render a kept chart again, and what may then differ from the review.
type Kept struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Release has the variables still unfilled in its values.
	Release render.Release `json:"release"`
	// Variables are the declared ones that the values mention.
	Variables []string `json:"variables,omitempty"`
	// Reversed are checks of a variable's form, which its stand-in is let through.
	Reversed []string `json:"reversed,omitempty"`
	// Unseen are the objects that an upgrade does not find with lookup, since the chart would then leave them out.
	Unseen  []string  `json:"unseen,omitempty"`
	Install Rendering `json:"install"`
	// Upgrade is set for a chart that gives other objects for an upgrade.
	Upgrade *Rendering `json:"upgrade,omitempty"`
}

// Rendering describes a chart's output with stand-ins, before any patch.
type Rendering struct {
	Digest string `json:"digest"`
	Holes  []Hole `json:"holes,omitempty"`
	// Dropped are the positions of objects that may differ in any way, since a patch deletes them.
	Dropped []int `json:"dropped,omitempty"`
}

// Hole is one field of a Rendering.
type Hole struct {
	// Field is as in the Marker. Object and Path say the same by position.
	Field  string         `json:"field"`
	Object int            `json:"object"`
	Path   object.Pointer `json:"path"`
	// Calls are the IDs of the calls that have a part in the value.
	Calls []string `json:"calls,omitempty"`
	// Plain says that the field's variables stand in it as they were written, so the chart only has to agree.
	Plain bool `json:"plain,omitempty"`
}

// Encode returns the content of NAME.yaml.
func (k Kept) Encode() ([]byte, error) {
	k.APIVersion, k.Kind = yamlfile.APIVersion, kind
	data, err := json.Marshal(k)
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	if err := kjson.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	data, err = object.Encode(&unstructured.Unstructured{Object: fields})
	return append([]byte("# Written by `kubectl addons vendor`. `install` renders the chart beside this file again, to fill the holes.\n"), data...), err
}

// Chart is a kept chart that is ready to run.
type Chart struct {
	Kept
	*render.Chart
}

// Open reads the two files of a kept chart. name is that of the first, for errors.
func Open(name string, description, archive []byte) (*Chart, error) {
	c := &Chart{}
	if err := yamlfile.DecodeVersioned(name, description, kind, &c.Kept); err != nil {
		return nil, err
	}
	var err error
	c.Chart, err = render.Unpack(archive, c.Kept.Release)
	if err != nil {
		return nil, fmt.Errorf("%s.tgz: %w", strings.TrimSuffix(name, ".yaml"), err)
	}
	return c, nil
}

// Rendering returns the one for an install or an upgrade.
func (k Kept) Rendering(upgrade bool) Rendering {
	if upgrade && k.Upgrade != nil {
		return *k.Upgrade
	}
	return k.Install
}

// Mentions lists the kept variables that a text mentions, in order.
func (k Kept) Mentions(text string) (uses []variables.Use) {
	variables.FillString(text, func(use variables.Use) (string, bool) {
		if slices.Contains(k.Variables, use.Name) {
			uses = append(uses, use)
		}
		return "", false
	})
	return uses
}

// Tests returns what a run needs whose values hold stand-ins, or nil for a chart with no variables.
func (k Kept) Tests() *render.Tests {
	if len(k.Variables) == 0 {
		return nil
	}
	return &render.Tests{HoldsVariable: func(text string) bool { return len(k.Mentions(text)) > 0 }, Reversed: slices.Clone(k.Reversed)}
}

// Render runs an install, and if in asks for an upgrade then that as well.
func (c *Chart) Render(ctx context.Context, in render.Input) (*render.Output, error) {
	if in.Upgrade {
		install := in
		install.Upgrade = false
		in.Unseen = c.Unseen
		var err error
		if in.Installed, err = c.Run(ctx, install); err != nil {
			return nil, err
		}
	}
	out, err := c.Run(ctx, in)
	if err == nil && in.Upgrade {
		out.Objects = append(out.Objects, outliving(in.Installed, out)...)
	}
	return out, err
}

// outliving returns the Secrets that only an install gives, and that Helm leaves in place. Their passwords are still in use.
func outliving(install, upgrade *render.Output) (secrets []render.Object) {
	for _, o := range install.Objects {
		id := object.IDOf(o.Unstructured)
		stays := object.MarkedKeep(o.Object) || object.Hook(o.Object) != ""
		isGiven := slices.ContainsFunc(upgrade.Objects, func(other render.Object) bool { return object.IDOf(other.Unstructured) == id })
		if id.GroupKind() == object.Secret && stays && !isGiven {
			secrets = append(secrets, o)
		}
	}
	return secrets
}

// Reviewed renders with stand-ins, and refuses a chart that no longer gives what it gave to `vendor`.
func (c *Chart) Reviewed(ctx context.Context, upgrade bool) (*render.Output, error) {
	out, err := c.Render(ctx, render.Input{Values: c.Values, Chance: render.StandIns, Upgrade: upgrade && c.Upgrade != nil, Tests: c.Tests()})
	if err != nil {
		return nil, err
	}
	rendering := c.Rendering(upgrade)
	isOutside := func(h Hole) bool { return h.Object < 0 || h.Object >= len(out.Objects) }
	if Digest(out.Objects) != rendering.Digest || slices.ContainsFunc(rendering.Holes, isOutside) {
		return nil, ErrNotReviewed
	}
	return out, nil
}

// ErrNotReviewed is the error of Reviewed for a chart that renders, but to something else.
var ErrNotReviewed = errors.New("it no longer gives the objects that were reviewed")

// Digest is a hash of a rendering.
func Digest(objects []render.Object) string {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	for _, o := range objects {
		_ = encoder.Encode(o.Object) // it was decoded from YAML
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}
