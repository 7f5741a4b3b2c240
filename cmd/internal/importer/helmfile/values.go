package helmfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"example.com/kubectl-addons/cmd/internal/importer"
	"example.com/kubectl-addons/internal/yamlfile"
)

// values merges a release's values in the order that helmfile gives them to Helm.
func (e *evaluation) values(s *state, r release, isInstalled bool) (map[string]any, error) {
	values := map[string]any{}
	for _, list := range []valuesList{{r.Values, false}, {r.Secrets, true}} {
		layers, err := e.layers(s, r, list, isInstalled)
		if err != nil {
			return nil, err
		}
		for _, layer := range layers {
			values = loader.MergeMaps(values, layer)
		}
	}
	if err := e.applySets(s, r, values); err != nil {
		return nil, err
	}
	e.markReferences(s, values)
	return values, nil
}

var secondDocument = regexp.MustCompile(`(?ms)^[\w"'].*^---\s.*^[\w"']`)

// valuesList is a release's `values` or its `secrets`.
type valuesList struct {
	entries  []yaml.Node
	isSecret bool
}

func (e *evaluation) layers(s *state, r release, list valuesList, isInstalled bool) ([]map[string]any, error) {
	var layers []map[string]any
	for _, entry := range list.entries {
		name, isFound, err := s.locate(r, entry)
		if err != nil {
			return nil, err
		}
		if !isFound {
			continue
		}
		var layer map[string]any
		switch {
		case name == "":
			layer, err = valuesOf(s.path, entry)
			e.markFromTemplate(s.path, layer)
		case list.isSecret:
			layer, err = e.readSecrets(s, r, name)
		case isPlainFile(name):
			// Helm gets such a file as it is, so `yes` is true there, though `helmfile build` makes it text.
			layer, err = readAsHelm(name)
		default:
			// helmfile embeds one entry for each that it finds.
			layer, err = e.embeddedLayer(s, r, len(layers), isInstalled, name)
			e.markFromTemplate(name, layer)
			e.omitInputs(name)
			if secondDocument.MatchString(textOf(name)) {
				e.omit("what follows `---`", filepath.Base(name), "`helmfile build` gives only a template's first document; copy the rest into the values")
			}
		}
		if err != nil {
			return nil, err
		}
		if list.isSecret {
			e.markAll(r, layer)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// locate returns the file or URL of an entry of a release's values, or "" for inline ones.
func (s *state) locate(r release, entry yaml.Node) (name string, isFound bool, err error) {
	name = fileOf(entry)
	if name == "" || strings.Contains(name, "://") {
		return name, true, nil
	}
	files, err := s.find(r.ValuesPathPrefix+name, r.MissingFileHandler)
	if len(files) > 1 {
		return "", false, fmt.Errorf("%s matches several files, which helmfile refuses too; list them", name)
	}
	return strings.Join(files, ""), len(files) == 1, err
}

func (s *state) find(pattern, missingFileHandler string) ([]string, error) {
	// The folder's own name may have what looks like a pattern.
	if _, err := os.Stat(s.resolve(pattern)); err == nil {
		return []string{s.resolve(pattern)}, nil
	}
	files, err := filepath.Glob(s.resolve(pattern))
	if len(files) == 0 && (missingFileHandler == "" || missingFileHandler == "Error") {
		return nil, fmt.Errorf("the values file %s does not exist", s.resolve(pattern))
	}
	return files, err
}

func readAsHelm(name string) (map[string]any, error) {
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	if yamlfile.CheckDecrypted(name, data) != nil {
		return nil, fmt.Errorf("%s is encrypted; decrypt it, or list it under `secrets`", name)
	}
	// helmfile reads such a file itself, to look the references up.
	if bytes.Contains(data, []byte("ref+")) {
		return readAsHelmfile(name)
	}
	documents, err := yamlfile.Documents(name, data, yamlfile.LastDuplicateWins)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if _, isMapping := document.Value.(map[string]any); !isMapping {
			return nil, fmt.Errorf("%s:%d: values must be a mapping (key: value)", name, document.Line)
		}
	}
	// Only Helm's own reader also takes a bare key such as `on` for "true". Its messages may quote a value.
	values, err := loader.LoadValues(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read by Helm: see what `helm lint --values` says of it", name)
	}
	return values, nil
}

// readAsHelmfile reads YAML 1.2, and only the first document.
func readAsHelmfile(name string) (map[string]any, error) {
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	documents, err := parse(name, data)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	return valuesOf(name, *documents[0])
}

type embedding struct {
	states []*state
	err    error
}

func (e *evaluation) embeddedLayer(s *state, r release, index int, isInstalled bool, file string) (map[string]any, error) {
	embedded := e.embed(isInstalled, file)
	for _, other := range embedded.states {
		i := slices.IndexFunc(other.Releases, func(b release) bool {
			return b.Name == r.Name && (s.Namespace != "" || b.Namespace == r.Namespace) && (r.KubeContext == "" || s.KubeContext != "" || b.KubeContext == r.KubeContext)
		})
		if i >= 0 && isSameFile(s.path, other.path) && index < len(other.Releases[i].Values) {
			return valuesOf(file, other.Releases[i].Values[index])
		}
	}
	return nil, cmp.Or(embedded.err, fmt.Errorf("`helmfile build --embed-values` did not give the values of %s", file))
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errors.Join(errFirst, errSecond) == nil && os.SameFile(first, second)
}

// embed keeps the installed releases apart from the others, whose values may be missing and would fail the build.
func (e *evaluation) embed(isInstalled bool, file string) embedding {
	if done, isDone := e.embedded[isInstalled]; isDone {
		return done
	}
	flags := []string{"--embed-values"}
	for _, s := range e.states {
		for _, r := range s.Releases {
			isEmbedded := slices.ContainsFunc(r.Values, func(entry yaml.Node) bool { return !isPlainFile(fileOf(entry)) })
			if is, _ := s.isInstalled(r); is == isInstalled && isEmbedded {
				flags = append(flags, "--selector=name="+r.Name)
			}
		}
	}
	var result embedding
	result.states, result.err = e.build(e.name, filepath.Base(file)+" is a template or remote", flags...)
	e.embedded[isInstalled] = result
	return result
}

var (
	escapeForSet = strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace
	largeNumber  = regexp.MustCompile(`^-?[1-9]\d{6,17}$`)
)

// applySets does what Helm does with the flags that helmfile makes of `set` and `setString`: files come last.
func (e *evaluation) applySets(s *state, r release, values map[string]any) error {
	var files []setValue
	for i, set := range slices.Concat(r.Set, r.SetString) {
		e.omitRest(set.Rest, "an entry of `set` in "+r.Name)
		parseInto := strvals.ParseInto
		if i >= len(r.Set) {
			parseInto = strvals.ParseIntoString
		} else if largeNumber.MatchString(set.Value) {
			e.omit("the integer "+set.Name+" in `set`", r.Name, importer.LargeNumberAdvice)
		}
		text := escapeForSet(set.Value)
		switch {
		case set.Value != "":
		case set.File != "":
			files = append(files, set)
			continue
		case len(set.Values) > 0:
			var items []string
			for _, item := range set.Values {
				items = append(items, escapeForSet(item))
			}
			text = "{" + strings.Join(items, ",") + "}"
		default:
			continue // as helmfile does
		}
		// Helm's own message may quote the value.
		if parseInto(escapeForSet(set.Name)+"="+text, values) != nil {
			return fmt.Errorf("set %q: that is not a path, or it leads through a value that is no mapping", set.Name)
		}
	}
	for _, set := range files {
		data, err := readFile(s.resolve(set.File))
		if err == nil {
			err = strvals.ParseIntoFile(escapeForSet(set.Name)+"=file", values, func([]rune) (any, error) { return string(data), nil })
		}
		if err != nil {
			return fmt.Errorf("set %s: %w", set.Name, err)
		}
	}
	e.markSets(s, r, values)
	return nil
}
