package kustomize

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/api/konfig"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
)

const (
	schemaKey   = "openAPIV3Schema"
	schemaToken = "kubectl-addons/detached-schema-"
)

// manifest is a file of resources.
type manifest struct {
	name, inMemory string
	data           []byte
	nodes          []*yaml.Node
	docs           []yamlfile.Document
}

func (m *manifest) parse() (err error) {
	m.nodes, err = yamlfile.Nodes(m.name, m.data)
	if err == nil {
		m.docs, err = yamlfile.AsKustomize(m.name, m.nodes...)
	}
	return err
}

// parseManifests applies our limits before kustomize sees a file, and does the heavy parsing outside its lock.
func (w *walker) parseManifests() error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(w.manifests))
	for i, m := range w.manifests {
		if w.forPlugins {
			// A plugin marked as local configuration is not output, but it does run.
			m.data = bytes.ReplaceAll(m.data, []byte(konfig.IgnoredByKustomizeAnnotation), []byte("kubectl-addons/local-config"))
		}
		group.Go(func() error {
			errs[i] = m.parse()
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(errs...)
}

// concatenate gives the result without kustomize, when all that it would do is to gather the files' objects.
func (w *walker) concatenate() (objects []*unstructured.Unstructured, ok bool, err error) {
	if w.transforms {
		return nil, false, nil
	}
	seen := map[object.ID]bool{}
	for _, m := range w.manifests {
		parsed, err := object.FromDocuments(m.name, m.docs)
		if err != nil {
			return nil, false, err
		}
		for _, u := range parsed {
			if seen[object.IDOf(u)] || !plainAnnotations(u) {
				return nil, false, nil
			}
			seen[object.IDOf(u)] = true
		}
		objects = append(objects, parsed...)
	}
	for _, u := range objects {
		if len(object.Get[map[string]any](u.Object, "metadata", "annotations")) == 0 {
			unstructured.RemoveNestedField(u.Object, "metadata", "annotations")
		}
	}
	return objects, true, nil
}

// plainAnnotations says that kustomize would neither act on an annotation nor turn one into text.
func plainAnnotations(u *unstructured.Unstructured) bool {
	for key, value := range object.Get[map[string]any](u.Object, "metadata", "annotations") {
		if _, isText := value.(string); !isText || strings.Contains(key, "config.k") {
			return false
		}
	}
	return true
}

// detached holds CRD schemas by the token that stands in for them. They are nine tenths of most addons' bytes
// and of kustomize's time, and nothing can reach into one without naming its key.
type detached map[string]any

// storeManifests puts the manifests in memory, without their schemas if nothing needs those.
func (w *walker) storeManifests() (detached, error) {
	schemas := detached{}
	for _, m := range w.manifests {
		if !w.seesSchemas && !slices.ContainsFunc(m.nodes, hasAnchor) {
			for i, node := range m.nodes {
				schemas.detach(node, m.docs[i].Value)
			}
		}
		data, err := encode(m.nodes...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
		w.files[m.inMemory] = data
		m.nodes, m.docs = nil, nil
	}
	return schemas, nil
}

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }

func (d detached) detach(node *yaml.Node, value any) {
	crd, _ := value.(map[string]any)
	if crd["kind"] != object.CRD.Kind {
		return
	}
	for i, version := range object.Get[[]any](crd, "spec", "versions") {
		fields, _ := version.(map[string]any)
		schema := object.Get[map[string]any](fields, "schema", schemaKey)
		found, _ := kyaml.NewRNode(node).Pipe(kyaml.Lookup("spec", "versions", fmt.Sprint(i), "schema", schemaKey))
		if schema != nil && found != nil {
			token := fmt.Sprint(schemaToken, len(d))
			d[token], *found.YNode() = schema, yaml.Node{Kind: yaml.ScalarNode, Value: token}
		}
	}
}

// restore puts the schemas back below v, wherever a patch moved or copied their tokens.
func (d detached) restore(v any) {
	switch v := v.(type) {
	case map[string]any:
		for key, child := range v {
			if token, _ := child.(string); key == schemaKey && d[token] != nil {
				v[key] = kruntime.DeepCopyJSONValue(d[token])
			} else {
				d.restore(child)
			}
		}
	case []any:
		for _, child := range v {
			d.restore(child)
		}
	}
}
