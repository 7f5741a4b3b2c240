package manifests

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Selector chooses objects of an addon.
type Selector struct {
	// Kind is a kind, such as Deployment.
	Kind string `json:"kind"`
	// Name may have * as a wildcard. Without it, all objects of the kind are chosen.
	Name string `json:"name,omitempty"`
}

// Matches reports whether the selector chooses an object of that kind and name.
func (s Selector) Matches(kind, name string) bool {
	named, _ := path.Match(s.Name, name) // see validate
	return s.Kind == kind && (s.Name == "" || named)
}

func (s Selector) validate() error {
	if s.Kind == "" {
		return errors.New("each entry needs a kind")
	}
	if _, err := path.Match(s.Name, ""); err != nil {
		return fmt.Errorf("the name %q is no pattern: write a name, with * for any text", s.Name)
	}
	return nil
}

// IgnoredFields are fields that something else on the cluster rewrites. They are created as shipped, and then left as they are found.
type IgnoredFields struct {
	// Kind is a kind, such as Deployment.
	Kind string `json:"kind"`
	// Name may have * as a wildcard. Without it, all objects of the kind are meant.
	Name string `json:"name,omitempty"`
	// Paths are JSON pointers. A step may be * for every item or key, or KEY=VALUE for the list item that has it.
	Paths []string `json:"paths"`
}

// Selector returns the choice of objects.
func (f IgnoredFields) Selector() Selector { return Selector{Kind: f.Kind, Name: f.Name} }

// identityPaths say which object is meant, and whose it is.
var identityPaths = []string{"/*", "/apiVersion", "/kind", "/metadata", "/metadata/*", "/metadata/name", "/metadata/namespace"}

func (f IgnoredFields) validate() error {
	if len(f.Paths) == 0 {
		return errors.New("each entry needs paths, such as [/spec/replicas]")
	}
	for _, p := range f.Paths {
		if !strings.HasPrefix(p, "/") || strings.HasSuffix(p, "/") || strings.Contains(p, "//") {
			return fmt.Errorf("%q is no JSON pointer: write it like /spec/replicas, with ~1 for a slash in a key", p)
		}
		if slices.Contains(identityPaths, p) {
			return fmt.Errorf("%s holds the object's identity: name a field below it", p)
		}
	}
	return f.Selector().validate()
}

// Wait says what install waits for. The zero value waits for everything.
type Wait struct {
	// Enabled, if false, makes install wait only for the addon's CRDs and hooks.
	Enabled *bool `json:"enabled,omitempty"`
	// Except lists objects, and hooks, that are not waited for.
	Except []Selector `json:"except,omitempty"`
	// BeforePostHooks, if false, runs the post-install and post-upgrade hooks without waiting for the addon's pods first.
	BeforePostHooks *bool `json:"beforePostHooks,omitempty"`
}

func (w Wait) over(recipe Wait) Wait {
	lay(&recipe.Enabled, w.Enabled)
	lay(&recipe.BeforePostHooks, w.BeforePostHooks)
	recipe.Except = extend(recipe.Except, w.Except)
	return recipe
}

func (a Addon) validateTolerance() error {
	for _, f := range a.IgnoreFields {
		if err := f.validate(); err != nil {
			return fmt.Errorf("ignoreFields: %w", err)
		}
	}
	for _, s := range a.Wait.Except {
		if err := s.validate(); err != nil {
			return fmt.Errorf("wait.except: %w", err)
		}
	}
	return nil
}
