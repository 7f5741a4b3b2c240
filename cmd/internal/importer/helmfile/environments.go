package helmfile

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"example.com/kubectl-addons/internal/object"
)

// declaredEnvironments returns the names in the order of writing, which is usually that of promotion.
func (r *reader) declaredEnvironments() []string {
	var names []string
	states := []*state{r.plain}
	isDefaultUsable := true
	if r.plain == nil {
		// helmfile lists them only once it can evaluate one, and many a helmfile has no working default.
		names = scanEnvironments(r.file, map[string]bool{})
		var err error
		states, err = r.build(defaultEnvironment, r.why)
		isDefaultUsable = err == nil
	}
	isDefaultEmpty, isDefaultAlone := true, false
	for _, s := range states {
		names = slices.Concat(names, s.environmentOrder, slices.Sorted(maps.Keys(s.Environments)))
		isDefaultAlone = isDefaultAlone || len(s.Environments) == 0 && len(s.Releases) > 0
		e := s.Environments[defaultEnvironment]
		isDefaultEmpty = isDefaultEmpty && len(e.Values)+len(e.Secrets)+len(e.KubeContext) == 0
	}
	var declared []string
	for _, name := range names {
		if name != "<<" && !strings.Contains(name, "{{") && !slices.Contains(declared, name) {
			declared = append(declared, name)
		}
	}
	if i := slices.Index(declared, defaultEnvironment); i >= 0 && len(declared) > 1 && (isDefaultEmpty || !isDefaultUsable) {
		r.omit("the environment `default`", "", "it has no settings that work by themselves; if a cluster runs it, import it with -e default")
		return slices.Delete(declared, i, i+1)
	}
	// Nobody has to declare `default`. It is likely in use beside a single other one, or where a file has releases and no environments.
	if !slices.Contains(declared, defaultEnvironment) && isDefaultUsable && (len(declared) == 1 || len(declared) > 1 && isDefaultAlone) {
		r.omit("the environment `default`", "", "if a cluster is deployed to without -e, import it with -e default")
	}
	return declared
}

var (
	topLevelBlock = regexp.MustCompile(`(?m)^(environments|bases|helmfiles):(.*\n(?:(?:[ \t#{].*|- .*|)\n)*)`)
	indentedKey   = regexp.MustCompile(`(?m)^( +)["']?([\w.-]+)["']?:`)
	fileName      = regexp.MustCompile(`[\w./*-]+\.(?:ya?ml|gotmpl)\b`)
)

// scanEnvironments finds the names that are written out in a template, and in the files that it builds on.
func scanEnvironments(name string, seen map[string]bool) (names []string) {
	name, err := filepath.EvalSymlinks(name)
	if err != nil || seen[name] {
		return nil
	}
	seen[name] = true
	var others []string
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		others, _ = filepath.Glob(filepath.Join(name, "*.y*ml*"))
	}
	data, _ := readFile(name) // helmfile reports what is wrong with it
	text := strings.NewReplacer("\r\n", "\n", "\ufeff", "").Replace(string(data)) + "\n"
	for _, block := range topLevelBlock.FindAllStringSubmatch(text, -1) {
		if block[1] != "environments" {
			for _, pattern := range fileName.FindAllString(block[2], -1) {
				matches, _ := filepath.Glob(filepath.Join(filepath.Dir(name), pattern))
				others = append(others, matches...)
			}
			continue
		}
		names = append(names, namesIn(block[2])...)
	}
	for _, other := range others {
		names = append(names, scanEnvironments(other, seen)...)
	}
	return names
}

// namesIn returns the keys of what follows `environments:`. Templates may keep that from being YAML.
func namesIn(block string) (names []string) {
	if plain, err := parse("", []byte("environments:"+block)); err == nil && len(plain) == 1 {
		return keysOf(child(plain[0], "environments"))
	}
	keys := indentedKey.FindAllStringSubmatch(block[strings.Index(block, "\n"):], -1)
	for _, key := range keys {
		if key[1] == keys[0][1] && !slices.Contains([]string{"values", "secrets", "kubeContext"}, key[2]) {
			names = append(names, key[2])
		}
	}
	return names
}

// valuesIn returns the values of an environment of a plain helmfile.
func (s *state) valuesIn(name string) (map[string]any, error) {
	e := s.Environments[name]
	values := map[string]any{}
	for _, entry := range slices.Concat(s.Values, e.Values) {
		if fileOf(entry) == "" {
			layer, err := valuesOf(s.path, entry)
			if err != nil {
				return nil, err
			}
			values = loader.MergeMaps(values, layer)
			continue
		}
		files, err := s.find(fileOf(entry), e.MissingFileHandler)
		if err != nil {
			return nil, fmt.Errorf("%s: environment %s: %w", s.path, name, err)
		}
		for _, file := range files {
			layer, err := readAsHelmfile(file)
			if err != nil {
				return nil, err
			}
			values = loader.MergeMaps(values, layer)
		}
	}
	return values, nil
}

func (s *state) isInstalled(r release) (bool, error) {
	isInstalled := r.Installed == nil || *r.Installed
	if r.Condition == "" {
		return isInstalled, nil
	}
	path := strings.Split(r.Condition, ".")
	parent := object.Get[map[string]any](s.RenderedValues, path[:len(path)-1]...)
	if len(path) < 2 || parent == nil {
		return false, fmt.Errorf("its condition %s is not in the environment's values", r.Condition)
	}
	return isInstalled && parent[path[len(path)-1]] == true, nil
}
