package vendorer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/images"
	"example.com/kubectl-addons/internal/object"
)

// inject runs the vendored injector's template on its values.
func inject(t *testing.T, config map[string]any) []string {
	t.Helper()
	var values map[string]any
	must(t, yaml.Unmarshal([]byte(object.Get[string](config, "data", "values")), &values))
	var out strings.Builder
	must(t, template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Parse(object.Get[string](config, "data", "template"))).Execute(&out, values))
	return strings.Fields(strings.ReplaceAll(out.String(), "image:", ""))
}

func injector(values, template string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: injector}, data: {values: %q, template: %q}}", values, template)
}

func TestTheListedRulePinsWhatAnInjectorPutsTogether(t *testing.T) {
	whole := func(part string) string {
		return fmt.Sprintf(`image: {{ if contains "/" .global.%s.image }}{{ .global.%[1]s.image }}`+
			`{{ else }}{{ .global.hub }}/{{ .global.%[1]s.image }}:{{ .global.tag }}-{{ .global.variant }}{{ end }}`+"\n", part)
	}
	for name, c := range map[string]struct {
		values, template string
		want             []string
	}{
		"a reader that takes a whole reference": {
			`{"global": {"hub": "r.test/mesh", "init": {"image": "init"}, "proxy": {"image": "proxy"}, "tag": "1.2", "variant": "slim"}}`,
			whole("proxy") + whole("init"), []string{"r.test/mesh/proxy:1.2-slim", "r.test/mesh/init:1.2-slim"},
		},
		"a tag further out, for one image in two places": {
			"hub: r.test/mesh\r\ninit: {image: proxy}\r\nproxy:\r\n  image: proxy\r\ntag: v1.2 # why\r\n",
			"image: {{ .hub }}/{{ .proxy.image }}:{{ .tag }}\nimage: {{.hub}}/{{.init.image}}:{{.tag}}", []string{"r.test/mesh/proxy:v1.2", "r.test/mesh/proxy:v1.2"},
		},
		"empty tags with a default": {
			"agentImage: r.test/mesh/agent\nagentImageVersion: \"\"\ncliVersion: v9\nmeshVersion: edge-2\nproxy:\n  image:\n    name: r.test/mesh/proxy\n    version: ''\n",
			"image: {{.proxy.image.name}}:{{.proxy.image.version | default .meshVersion}}\nimage: {{.agentImage}}:{{.agentImageVersion | default .meshVersion}}",
			[]string{"r.test/mesh/proxy:edge-2", "r.test/mesh/agent:edge-2"},
		},
		"fields side by side": {
			"image: {registry: r.test, repository: mesh/proxy, tag: v1}\nplugin: {name: log, version: v2}\n",
			"image: {{ .image.registry }}/{{ .image.repository }}:{{ .image.tag }}", []string{"r.test/mesh/proxy:v1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			digests := map[string]string{}
			for _, image := range c.want {
				digests[image] = s.Image(image)
			}
			s.local(injector(c.values, c.template), "")
			var listed, rules []string
			for _, u := range s.vendor(Options{}).Addons[0].Unpinned {
				_, rule, _ := strings.Cut(u.Reason, "add to imageRules.split: ")
				listed, rules = append(listed, u.Text), append(rules, rule)
			}
			equal(t, slices.Sorted(slices.Values(c.want)), slices.Sorted(slices.Values(listed)))

			s.local(injector(c.values, c.template), "imageRules: {split: ["+strings.Join(rules, ", ")+"]}")
			equal(t, nil, s.vendor(Options{}).Addons[0].Unpinned)
			var config map[string]any
			must(t, yaml.Unmarshal([]byte(s.snapshot()["manifests/addon/app/configmap_default_injector.yaml"]), &config))
			var pinned, moved []string
			for _, image := range c.want {
				pinned, moved = append(pinned, image+"@"+digests[image]), append(moved, "m.test/"+image+"@"+digests[image])
			}
			equal(t, pinned, inject(t, config))
			images.Relocate(config, s.open().Set.Addons[0].ImageRules, func(ref string) string { return "m.test/" + ref })
			equal(t, moved, inject(t, config))
		})
	}
}

func TestNoDigestGoesIntoATagThatImagesShare(t *testing.T) {
	s := newSite(t)
	config := injector("hub: r.test\ntag: v1\na: {image: a}\nb: {image: b}\n", "")
	s.local(config, "")
	unpinned := s.vendor(Options{}).Addons[0].Unpinned
	equal(t, 2, len(unpinned))
	contains(t, unpinned[0].Reason, "other images have the same field")
	s.local(config, "imageRules: {split: [{registry: hub, repository: a.image, tag: tag}, {registry: hub, repository: b.image, tag: tag}]}")
	s.refuses(Options{}, "cannot pin r.test/b:v1", "whole: true")
	s.local(config, "imageRules: {split: [{repository: a.image, tag: tag, tagSuffix: variant}]}")
	s.refuses(Options{}, "split[0]", "whole: true")
}

func TestTemplateActionsAreNoImages(t *testing.T) {
	s := newSite(t)
	s.local(injector(`containers: [{image: "{{ .Image }}"}]`, "{{ if .A }}\nimage: \"{{ .A }}\"\nimage: {{- .B -}}\nimage: r.test/a:{{ .Tag | quote }}\n{{ end }}")+
		"\n---\n"+`{apiVersion: p.test/v1, kind: Policy, metadata: {name: p}, spec: {containers: [{image: "{{ element.image }}"}]}}`, "")
	var listed []string
	for _, u := range s.vendor(Options{}).Addons[0].Unpinned {
		listed = append(listed, u.Text)
	}
	equal(t, []string{"r.test/a:{{ .Tag | quote }}"}, listed)
}
