package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/object"
)

// validate checks values against each values.schema.json. Helm's own check would follow a $ref to any file or URL.
func validate(c *chart.Chart, values map[string]any, download func(string) ([]byte, error), declared holes.Kept) error {
	if len(c.Schema) > 0 {
		schema, err := compile(c.Schema, download)
		if err != nil {
			return fmt.Errorf("%s/values.schema.json: %w", c.ChartFullPath(), err)
		}
		if err, isInvalid := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); isInvalid {
			if excused, atVariable := excuse(err, values, declared); !excused {
				_, faults, _ := strings.Cut(err.Error(), "\n")
				if atVariable {
					faults += "\n" + environmentAdvice
				}
				return fmt.Errorf("the values do not fit %s/values.schema.json:\n%s", c.ChartFullPath(), faults)
			}
		}
	}
	for _, dependency := range c.Dependencies() {
		if inner, ok := values[dependency.Name()].(map[string]any); ok {
			if err := validate(dependency, inner, download, declared); err != nil {
				return err
			}
		}
	}
	return nil
}

// excuse passes over what a schema says of the form of a variable's stand-in, and drops that from err. Its type still counts.
func excuse(err *jsonschema.ValidationError, values map[string]any, declared holes.Kept) (excused, atVariable bool) {
	if len(err.Causes) == 0 {
		var at object.Pointer
		for _, step := range err.InstanceLocation {
			at = at.Key(step)
		}
		text, _ := at.Get(values).(string)
		atVariable = len(declared.Mentions(text)) > 0
		_, isType := err.ErrorKind.(*kind.Type)
		return atVariable && !isType, atVariable
	}
	count := len(err.Causes)
	err.Causes = slices.DeleteFunc(err.Causes, func(cause *jsonschema.ValidationError) bool {
		excused, at := excuse(cause, values, declared)
		atVariable = atVariable || at && !excused
		return excused
	})
	switch err.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return len(err.Causes) < count, atVariable
	}
	return len(err.Causes) == 0, atVariable
}

func compile(data []byte, download func(string) ([]byte, error)) (*jsonschema.Schema, error) {
	const name = "file:///values.schema.json"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(schemaLoader(download))
	if err := compiler.AddResource(name, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}

type schemaLoader func(url string) ([]byte, error)

func (download schemaLoader) Load(url string) (any, error) {
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "urn":
		return true, nil // as in Helm: a name that nobody can look up allows anything
	case "http", "https":
		data, err := download(url)
		if err != nil {
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(data))
	}
	return nil, errors.New("a schema may refer only to itself or to an http(s) URL")
}
