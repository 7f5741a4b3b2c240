// Command genschema writes the JSON Schema of addons.yaml to a file. Run it from the top of the project.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"example.com/kubectl-addons/internal/yamlfile"
	"example.com/kubectl-addons/manifests"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: genschema FILE")
	}
	data, err := generate()
	if err == nil {
		err = os.WriteFile(os.Args[1], data, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() ([]byte, error) {
	r := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true}
	if err := r.AddGoComments("example.com/kubectl-addons", "manifests", jsonschema.WithFullComment()); err != nil {
		return nil, err
	}
	r.LookupComment = func(t reflect.Type, field string) string {
		return strings.ReplaceAll(r.CommentMap[strings.TrimSuffix(t.PkgPath()+"."+t.Name()+"."+field, ".")], "\n", " ")
	}
	set := r.Reflect(&manifests.Set{})
	addon := set.Definitions["Addon"]
	environment := set.Definitions["Environment"]
	// What the types do not say.
	set.Required = []string{"apiVersion", "kind"}
	set.Properties.Value("apiVersion").Const = yamlfile.APIVersion
	set.Properties.Value("kind").Const = "AddonSet"
	set.Properties.Value("order").Enum = []any{"weight", manifests.OrderListed}
	for _, label := range []*jsonschema.Schema{
		set.Properties.Value("name"), addon.Properties.Value("name"), addon.Properties.Value("type"), addon.Properties.Value("namespace"),
		environment.Properties.Value("name"),
	} {
		label.Pattern = `^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	}
	alsoAllow(set.Properties.Value("addons"), "null")
	alsoAllow(set.Properties.Value("kubernetesVersion"), "number")
	alsoAllow(set.Properties.Value("environments"), "null")
	alsoAllow(environment.Properties.Value("addons"), "null")
	alsoAllow(environment.Properties.Value("kubernetesVersion"), "number")
	alsoAllow(addon.Properties.Value("version"), "number")
	alsoAllow(set.Definitions["Image"].Properties.Value("newTag"), "number")
	alsoAllow(set.Definitions["Variable"], "string", "number", "boolean", "null")
	alsoAllow(set.Definitions["Variable"].Properties.Value("default"), "number", "boolean", "null")
	data, err := json.MarshalIndent(set, "", "  ")
	return append(data, '\n'), err
}

func alsoAllow(s *jsonschema.Schema, types ...string) {
	s.Type, s.Extras = "", map[string]any{"type": append([]string{s.Type}, types...)}
}
