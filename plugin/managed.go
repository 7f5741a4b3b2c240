package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/managed"
)

// chooseSources gives each addon the cloud's source where it has one for this cluster. It asks nobody.
func (s *session) chooseSources() error {
	if !slices.ContainsFunc(s.active, func(a *addon.Addon) bool { return len(a.Source.Clouds()) > 0 }) {
		return nil
	}
	if s.config != nil {
		id, err := s.Cloud.identify(s.config)
		if err != nil {
			return err
		}
		s.provider = id.Provider
	}
	for _, a := range s.active {
		if slices.Contains(a.Source.Clouds(), s.provider) || a.Source.Vendored() == "" {
			a.Managed, a.Objects = true, nil
		}
	}
	return nil
}

// cloudAddon is a managed addon with its variables filled in.
type cloudAddon struct {
	managed.Addon
	// revision changes with the settings, but not with a secret's value, which a hash would let be guessed.
	revision string
	// unset says which variables lack a value.
	unset error
}

func (s *session) cloudAddon(t *task) (a cloudAddon, ok bool) {
	if a.Addon, ok = managed.For(s.provider, t.Addon.Addon, &t.Locked); !ok {
		return a, false
	}
	var source map[string]map[string]any
	recode(manifests.Source{EKS: t.Source.EKS, AKS: t.Source.AKS, GKE: t.Source.GKE}, &source)
	settings, declared := source[s.provider], t.Addon.Addon.Variables
	parts, unset := []string{a.Version, encode(settings)}, map[string]error{}
	for _, use := range variables.Uses(settings) {
		_, given := s.settings.Variables[use.Name]
		switch value, ok := variables.Value(declared, s.settings.Variables, use.Name); {
		case !declared[use.Name].Secret && ok:
			parts = append(parts, use.Name+"="+value)
		case declared[use.Name].Secret && !given && slices.Contains(s.cluster.Sets[s.set().Name].Secrets, use.Name):
			unset[use.Name] = fmt.Errorf("%s: the secret variable %s was given last time and is not stored: give it again, or pass --reset-settings", t.ID(), use.Name)
		}
	}
	variables.Fill(settings, variables.Resolve(declared, s.settings.Variables, func(name string) {
		unset[name] = &addon.MissingError{Addon: t.ID(), Variable: name}
	}))
	for _, name := range slices.Sorted(maps.Keys(unset)) {
		a.unset = errors.Join(a.unset, unset[name])
	}
	slices.Sort(parts)
	a.Source, a.revision = manifests.Source{}, addon.Digest(parts...)
	recode(source, &a.Source)
	return a, true
}

// recode converts between two shapes of the same JSON, which cannot fail.
func recode(from, to any) {
	data, _ := json.Marshal(from)
	_ = json.Unmarshal(data, to)
}

func (s *session) surveyManaged(ctx context.Context) {
	kube.Each(s.tasks, func(t *task) {
		if t.Managed && t.Err == nil && !s.planManaged(ctx, t) {
			t.unjudged.Store(true)
		}
	})
	s.checkManagedOwners()
}

func (s *session) planManaged(ctx context.Context, t *task) bool {
	a, ok := s.cloudAddon(t)
	if !ok {
		s.refuse("%s has a source only for %s, and this cluster is not known as one of those: give it a vendored source too, or pass --cloud",
			t.ID(), strings.Join(t.Source.Clouds(), ", "))
		return false
	}
	if version := t.Version; version != "" && t.Source.Vendored() == "" && t.Source.EKS == nil {
		s.refuse("%s asks for version %s, but %s chooses the version itself: remove `version`", t.ID(), version, s.provider)
	}
	t.next.Version, t.next.Revision = a.Version, a.revision
	if a.unset != nil && s.purpose != toReport {
		s.refuse("%v", a.unset)
		return false
	}
	cloud, err := s.openCloud()
	if err != nil {
		s.refuse("%v", err)
		return false
	}
	if a.unset == nil {
		t.cloud, err = cloud.Plan(ctx, a.Addon)
	}
	if err != nil {
		s.refuse("%s: %v", t.ID(), err)
	}
	// Status still shows an addon whose settings cannot be compared, or could not be installed.
	if s.purpose == toReport && (a.unset != nil || err != nil) {
		t.cloud = managed.Change{Action: managed.Unchanged}
		if err != nil {
			t.cloud.Action = managed.Update
		}
		t.cloud.Live, err = cloud.Read(ctx, a.Name)
	}
	if err != nil {
		return false
	}
	t.next.Managed = inventory.Managed{Provider: s.provider, Name: t.cloud.Live.Name}
	if t.cloud.Downgrade {
		s.needConsent("This downgrades %s from %s to %s.", t.ID(), t.cloud.Live.Version, a.Version)
	}
	for _, note := range t.cloud.Notes {
		s.warn("%s: %s", t.ID(), note)
	}
	return true
}

func (s *session) applyManaged(ctx context.Context, t *task) error {
	if t.cloud.Action == managed.Unchanged && (s.NoWait || t.cloud.Live.Healthy) {
		return nil
	}
	a, _ := s.cloudAddon(t)
	cloud, err := s.openCloud()
	if err != nil {
		return err
	}
	s.emit(Event{Addon: t.ID(), Message: "asking " + s.provider})
	return cloud.Apply(ctx, a.Addon, managed.Options{Wait: !s.NoWait, Adopt: s.Adopt, Progress: s.teller(t.ID())})
}

func (s *session) managedResult(t *task) []ObjectResult {
	if t.cloud.Action == managed.Unchanged {
		return nil
	}
	o := objectResult(object.ID{Group: s.provider, Kind: "ManagedAddon", Name: t.next.Managed.Name}, Action(t.cloud.Action), "")
	if s.diffing {
		o.Before, o.After = s.managedDiff(t.cloud)
	}
	return []ObjectResult{o}
}

// managedDiff masks whenever the set has had a secret, since the cloud may still hold an earlier value.
func (s *session) managedDiff(change managed.Change) (before, after string) {
	if len(s.secrets)+len(s.cluster.Sets[s.set().Name].Secrets) == 0 {
		return change.From, change.To
	}
	var from, to map[string]any
	_ = yaml.Unmarshal([]byte(change.From), &from) // managed.Compare encoded both
	_ = yaml.Unmarshal([]byte(change.To), &to)
	s.maskVariables(from, to)
	if from["version"] != nil {
		from["version"] = change.Live.Version
	}
	return encode(from), encode(to)
}

func (s *session) managedStatus(t *task, status *AddonStatus) {
	status.ManagedBy, status.VendoredVersion = s.provider, t.next.Version
	if t.Err != nil {
		s.warn("%v", t.Err)
	}
	if t.old == nil && !slices.Contains(t.Source.Clouds(), s.provider) {
		return
	}
	if t.unjudged.Load() || t.Err != nil {
		status.Healthy, status.Unhealthy = new(false), []string{"its state in the cloud cannot be read; see the warnings"}
		return
	}
	live := t.cloud.Live
	status.InstalledVersion = live.Version
	if !live.Installed {
		if status.State == Current {
			status.Drift = []string{"it was removed in " + s.provider}
		}
		status.State = NotInstalled
		return
	}
	if status.Healthy = &live.Healthy; !live.Healthy {
		status.Unhealthy = []string{s.redact(live.Detail)}
	}
	switch {
	case status.State == OtherSet:
	case t.cloud.Action == managed.Unchanged:
		// The cloud may have finished what a run left, or had the addon from the start.
		if a, _ := s.cloudAddon(t); a.unset == nil || t.old == nil {
			status.State = Current
		}
	case status.State == Current:
		status.Drift = []string{"it was changed in " + s.provider}
	case status.State != Incomplete:
		status.State = Outdated
	}
}
