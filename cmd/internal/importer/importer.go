// Package importer turns Helm releases into entries of addons.yaml and their values files.
// It only ever adds: no file and no entry that exists is changed.
package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/setfile"
	"example.com/kubectl-addons/manifests"
)

// Release is a chart as one environment runs it.
type Release struct {
	// Environment is one of Input.Environments, or "" where there are none.
	Environment     string
	Name, Namespace string
	// Repo, Chart and PackageVersion are as in [manifests.HelmSource].
	Repo, Chart, PackageVersion string
	// LocalChart is the path of a chart's folder or archive, in place of Chart. One outside the workspace is copied in.
	LocalChart  string
	Version     string
	APIVersions []string
	// Values are the user's own, merged, as JSON types. Any text in them may be a [Secret].
	Values map[string]any
	// Needs are releases of the same environment, as NAMESPACE/NAME.
	Needs    []string
	Disabled bool
}

func (r Release) id() string { return r.Namespace + "/" + r.Name }

// isUnread reports a release whose values are not known, and so say nothing of what environments share.
func (r Release) isUnread() bool { return r.Disabled && r.Values == nil }

// Secret stands in a release's values for text that is a secret whatever it looks like.
type Secret struct {
	Text string
	// Unknown says that the text could not be read.
	Unknown bool
}

// Mark replaces each value for which secret returns true.
func Mark(values map[string]any, secret func(at object.Pointer, value any) (Secret, bool)) {
	object.Walk(values, func(at object.Place, value any) bool {
		if marked, isSecret := secret(at.Exact, value); isSecret {
			at.Exact.Set(values, marked)
		}
		return true
	})
}

// Dotted spells a value's place as Helm's users do.
func Dotted(at object.Pointer) string {
	return object.UnescapeStep(strings.ReplaceAll(string(at)[1:], "/", "."))
}

// LargeNumberAdvice is for an integer of seven digits or more, which Helm keeps one only when it comes from --set.
const LargeNumberAdvice = "from a values file, a chart may print it in the form 1e+06; if `diff --adopt` shows that, put the number in quotes"

// Input is what is to be imported.
type Input struct {
	// Environments are those of the releases. One that the set has stays as it is. Their Addons are not read.
	Environments []manifests.Environment
	// Partial says that other environments may be imported later. Entries are then enabled in each environment by name.
	Partial bool
	// KubernetesVersion is for a new set. It may be empty.
	KubernetesVersion string
	Releases          []Release
	// LeftOut is what the caller could not carry over, in whole sentences. Result.LeftOut starts with it.
	LeftOut []string
}

// Options say where an import goes.
type Options struct {
	// Dir is the workspace, which is started if it has no addons.yaml.
	Dir string
	// SecretsDir, if set, gets the secret variables' values: a file for each environment, for `install --values`.
	SecretsDir string
}

// Result is what an import has done. It holds no secret.
type Result struct {
	Addons []Imported `json:"addons"`
	// Files are those that were written in the workspace, addons.yaml among them.
	Files       []string      `json:"files"`
	Variables   []Variable    `json:"variables"`
	SecretFiles []SecretsFile `json:"secretFiles"`
	// LeftOut is what was not carried over, or not as it was.
	LeftOut []string `json:"leftOut"`
}

// Imported is a release's place in the set.
type Imported struct {
	Name        string `json:"name"`
	Environment string `json:"environment,omitempty"`
	Release     string `json:"release"`
	Namespace   string `json:"namespace"`
	Chart       string `json:"chart"`
	Version     string `json:"version,omitempty"`
	Enabled     bool   `json:"enabled"`
	// Present says that the set had the release already, and nothing was written for it.
	Present bool `json:"present,omitempty"`
}

// Variable is a secret variable, and the place in the addon's values that it stands for.
type Variable struct {
	Name  string `json:"name"`
	Addon string `json:"addon"`
	Path  string `json:"path"`
}

// SecretsFile is a file in Options.SecretsDir.
type SecretsFile struct {
	Environment string `json:"environment,omitempty"`
	Path        string `json:"path"`
}

// run is one import, which is made in memory and written at the end.
type run struct {
	Input
	Options
	draft *setfile.Draft
	// before is the set as it was.
	before manifests.Set
	// isStarted says that there was none.
	isStarted bool
	// fresh are the environments that the set did not have.
	fresh []string
	// cnis, overlays and secrets are by environment.
	cnis     map[string]string
	overlays map[string][]manifests.Addon
	secrets  map[string]map[string]string
	// variables has the addon that declares each.
	variables map[string]string
	// copied has the workspace's path for each chart from outside it.
	copied map[string]string
	files  []newFile
	result Result
}

// Import adds the releases to the workspace. If it fails, it has written nothing.
func Import(in Input, o Options) (*Result, error) {
	r := &run{
		Input: in, Options: o, overlays: map[string][]manifests.Addon{}, secrets: map[string]map[string]string{},
		variables: map[string]string{}, copied: map[string]string{}, cnis: map[string]string{},
		result: Result{Addons: []Imported{}, Files: []string{}, Variables: []Variable{}, SecretFiles: []SecretsFile{}, LeftOut: append([]string{}, in.LeftOut...)},
	}
	if err := r.open(); err != nil {
		return nil, err
	}
	groups, err := r.group()
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		if err := r.add(g, groups); err != nil {
			return nil, fmt.Errorf("release %s: %w", g.releases[0].id(), err)
		}
	}
	if err := r.addEnvironments(); err != nil {
		return nil, err
	}
	if err := r.save(); err != nil {
		return nil, err
	}
	return &r.result, nil
}

func (r *run) open() (err error) {
	if _, err = os.Lstat(filepath.Join(r.Dir, manifests.SetFile)); errors.Is(err, fs.ErrNotExist) {
		err = r.start()
	} else {
		r.draft, err = setfile.Edit(r.Dir)
	}
	if err != nil {
		return err
	}
	r.before = r.draft.Set
	r.before.Environments = slices.Clone(r.before.Environments)
	declaring := slices.Clone(r.before.Addons)
	for _, e := range r.before.Environments {
		declaring = append(declaring, e.Addons...)
		isImported := slices.ContainsFunc(r.Environments, func(other manifests.Environment) bool { return other.Name == e.Name })
		r.Partial = r.Partial || !isImported
	}
	r.Partial = r.Partial && len(r.Environments) > 0
	for _, a := range declaring {
		for name := range a.Variables {
			r.variables[name] = a.Name
		}
	}
	for _, e := range r.Environments {
		if !slices.Contains(r.before.EnvironmentNames(), e.Name) {
			r.fresh = append(r.fresh, e.Name)
		}
	}
	return nil
}

func (r *run) start() (err error) {
	r.isStarted = true
	r.draft, err = setfile.Start(r.Dir, "")
	if err != nil {
		return err
	}
	if r.KubernetesVersion != "" {
		if err := r.draft.SetKubernetesVersion(r.KubernetesVersion); err != nil {
			return err
		}
	}
	// A cluster that runs releases has its CNI, which may turn out to be one of them.
	return r.draft.ChooseCNI(manifests.NoCNI)
}

func (r *run) addEnvironments() error {
	for _, e := range r.Environments {
		if i := slices.Index(r.before.EnvironmentNames(), e.Name); i >= 0 {
			for _, context := range e.Contexts {
				if !slices.Contains(r.before.Environments[i].Contexts, context) {
					r.leaveOut("the set has the environment %s already, so the context %s was not added to its `contexts`", e.Name, context)
				}
			}
			for _, overlay := range r.overlays[e.Name] {
				if err := r.draft.AddEntryTo(e.Name, overlay); err != nil {
					return err
				}
			}
			continue
		}
		e.Addons, e.CNI = r.overlays[e.Name], r.cnis[e.Name]
		if e.KubernetesVersion == r.draft.Set.KubernetesVersion {
			e.KubernetesVersion = ""
		}
		if err := r.draft.AddEnvironment(e); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) leaveOut(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.result.LeftOut, text) {
		r.result.LeftOut = append(r.result.LeftOut, text)
	}
}
