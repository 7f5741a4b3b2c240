package helmfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v3"

	"example.com/kubectl-addons/internal/yamlfile"
)

const (
	templateSuffix = ".gotmpl"
	maxFileBytes   = 16 << 20
)

// state is one helmfile, as it is written or as `helmfile build` prints it. Each Rest has the keys that are not carried over.
type state struct {
	Repositories []repository
	Releases     []release
	Environments map[string]environment
	HelmDefaults struct {
		KubeContext     string `yaml:"kubeContext"`
		Devel           bool
		CreateNamespace *bool                `yaml:"createNamespace"`
		Rest            map[string]yaml.Node `yaml:",inline"`
	} `yaml:"helmDefaults"`
	Values []yaml.Node
	// Namespace, Chart and KubeContext replace those of every release.
	Namespace, Chart string
	KubeContext      string   `yaml:"kubeContext"`
	KubeVersion      string   `yaml:"kubeVersion"`
	APIVersions      []string `yaml:"apiVersions"`
	LockFilePath     string   `yaml:"lockFilePath"`
	// RenderedValues are the environment's.
	RenderedValues map[string]any       `yaml:"-"`
	Rest           map[string]yaml.Node `yaml:",inline"`

	path string
	// environmentOrder has the names as they are written.
	environmentOrder []string
}

type repository struct {
	Name, URL string
	OCI       bool
	Rest      map[string]yaml.Node `yaml:",inline"`
}

type environment struct {
	Values, Secrets    []yaml.Node
	KubeContext        string               `yaml:"kubeContext"`
	MissingFileHandler string               `yaml:"missingFileHandler"`
	Rest               map[string]yaml.Node `yaml:",inline"`
}

type release struct {
	Name, Namespace, Chart, Directory, Version, Condition string

	Installed, Devel   *bool
	Needs              []string
	Values, Secrets    []yaml.Node
	Set                []setValue
	SetString          []setValue `yaml:"setString"`
	Labels             map[string]string
	CreateNamespace    *bool                `yaml:"createNamespace"`
	KubeContext        string               `yaml:"kubeContext"`
	APIVersions        []string             `yaml:"apiVersions"`
	MissingFileHandler string               `yaml:"missingFileHandler"`
	ValuesPathPrefix   string               `yaml:"valuesPathPrefix"`
	Rest               map[string]yaml.Node `yaml:",inline"`
}

type setValue struct {
	Name, Value, File string
	Values            []string
	Rest              map[string]yaml.Node `yaml:",inline"`
}

// resolve returns the place of a path that the state names.
func (s *state) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(s.path), name)
}

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxFileBytes>>20)
	}
	return data, err
}

var (
	// ownTemplate tells helmfile's templates from those that values carry for a chart or an application.
	ownTemplate = regexp.MustCompile(`\{\{[^}]*(\.Environment\.|\.StateValues|requiredEnv|\benv "|readFile|fetchSecretValue)|\{\{ ?` + "`")
	// bareTemplate is a template in place of YAML, and not inside quotes.
	bareTemplate = regexp.MustCompile(`(?m)(^|[:,\[-] )\s*\{\{`)
)

// readPlain returns the state of a helmfile, or else why only the program can evaluate it.
func readPlain(name string) (_ *state, why string, err error) {
	data, err := readFile(name)
	if err != nil {
		return nil, "", err
	}
	documents, err := parse(name, data)
	if err != nil && bareTemplate.Match(data) {
		return nil, "it is a template", nil
	} else if err != nil {
		return nil, "", err
	}
	whole := &yaml.Node{Kind: yaml.MappingNode}
	for _, document := range documents {
		if document.Kind != yaml.MappingNode {
			return nil, "", fmt.Errorf("%s:%d: a helmfile is a mapping, with keys such as `releases`", name, document.Line)
		}
		for i := 0; i < len(document.Content); i += 2 {
			if key := document.Content[i].Value; child(whole, key) != nil {
				return nil, "it has `" + key + "` in several documents", nil
			}
		}
		whole.Content = append(whole.Content, document.Content...)
	}
	s, err := decode(name, whole)
	if err != nil && bytes.Contains(data, []byte(":\u00a0")) {
		return nil, "", fmt.Errorf("%w (the file has a no-break space after a colon: use a plain one)", err)
	} else if err != nil {
		return nil, "", err
	}
	if why := s.needsProgram(); why != "" {
		return nil, why, nil
	}
	return s, "", nil
}

func (s *state) needsProgram() string {
	for _, key := range []string{"bases", "helmfiles"} {
		if !isEmpty(s.Rest[key]) {
			return "it has `" + key + "`"
		}
	}
	for _, r := range s.Releases {
		for _, key := range releaseTemplates {
			if !isEmpty(r.Rest[key]) {
				return fmt.Sprintf("the release %s has `%s`", r.Name, key)
			}
		}
		texts := fmt.Sprint(r.Name, r.Namespace, r.Chart, r.Version, r.Needs, r.KubeContext, r.Set, r.SetString, s.Repositories)
		for _, entry := range slices.Concat(r.Values, r.Secrets) {
			texts += fileOf(entry)
			if inline, _ := valuesOf(s.path, entry); ownTemplate.MatchString(fmt.Sprint(inline)) {
				return "the release " + r.Name + " has templates in its values"
			}
		}
		if strings.Contains(texts, "{{") {
			return "the release " + r.Name + " has templates"
		}
	}
	hasConditions := slices.ContainsFunc(s.Releases, func(r release) bool { return r.Condition != "" })
	sources := s.Values
	for _, e := range s.Environments {
		sources = slices.Concat(sources, e.Values)
		if hasConditions && len(e.Secrets)+len(e.Rest) > 0 {
			return "its conditions may depend on more than plain values"
		}
	}
	if hasConditions && slices.ContainsFunc(sources, func(entry yaml.Node) bool { return !isPlainFile(fileOf(entry)) }) {
		return "its conditions depend on values that are templates or remote"
	}
	return ""
}

// releaseTemplates are the keys that helmfile turns into others.
var releaseTemplates = []string{"inherit", "valuesTemplate", "setTemplate", "installedTemplate", "waitTemplate", "verifyTemplate"}

// parse returns the documents, within the limits of every YAML file, and marked to be read as helmfile reads them.
func parse(name string, data []byte) ([]*yaml.Node, error) {
	documents, err := yamlfile.Nodes(name, data)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		spellOutDates(document)
	}
	_, err = yamlfile.AsKustomize(name, documents...)
	return documents, err
}

// spellOutDates does what comes of helmfile reading a bare date as a time, and writing it again for Helm.
func spellOutDates(n *yaml.Node) {
	var date time.Time
	if n.Tag == "!!timestamp" && n.Decode(&date) == nil {
		n.Tag, n.Value = "!!str", date.Format(time.RFC3339Nano)
	}
	for _, child := range n.Content {
		spellOutDates(child)
	}
}

var wrongType = regexp.MustCompile(`^line (\d+): cannot unmarshal !!(\w+)`)

func decode(name string, n *yaml.Node) (*state, error) {
	s := &state{path: name}
	err := n.Decode(s)
	// The parser's own message quotes the value, which may be a password.
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok && wrongType.MatchString(typeError.Errors[0]) {
		match := wrongType.FindStringSubmatch(typeError.Errors[0])
		kind := map[string]string{"map": "a mapping", "seq": "a list"}[match[2]]
		return nil, fmt.Errorf("%s:%s: a helmfile cannot have %s here", name, match[1], cmp.Or(kind, "this value"))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s.environmentOrder = keysOf(child(n, "environments"))
	if values := child(n, "renderedvalues"); values != nil {
		s.RenderedValues, err = valuesOf(name, *values)
	}
	return s, err
}

func keysOf(mapping *yaml.Node) (keys []string) {
	for i := 0; mapping != nil && i < len(mapping.Content); i += 2 {
		keys = append(keys, mapping.Content[i].Value)
	}
	return keys
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func target(n yaml.Node) yaml.Node {
	if n.Kind == yaml.AliasNode {
		return *n.Alias
	}
	return n
}

// isEmpty reports a key that is absent, or has what `helmfile build` prints for one that is.
func isEmpty(n yaml.Node) bool {
	n = target(n)
	return len(n.Content) == 0 && slices.Contains([]string{"", "false", "0", "null"}, n.Value)
}

// fileOf returns the file that an entry of `values` names, or "" for inline values.
func fileOf(entry yaml.Node) string { return target(entry).Value }

func isPlainFile(name string) bool {
	return !strings.HasSuffix(name, templateSuffix) && !strings.HasSuffix(name, ".hcl") && !strings.Contains(name, "://") && !strings.Contains(name, "::")
}

// valuesOf converts inline values, or a document of them.
func valuesOf(name string, n yaml.Node) (map[string]any, error) {
	documents, err := yamlfile.AsKustomize(name, &n)
	if err != nil {
		return nil, err
	}
	values, isMapping := documents[0].Value.(map[string]any)
	if !isMapping && documents[0].Value != nil {
		return nil, fmt.Errorf("%s:%d: values must be a mapping (key: value)", name, n.Line)
	}
	return values, nil
}
