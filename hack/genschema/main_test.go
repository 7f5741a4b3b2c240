package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/setfile"
	"example.com/kubectl-addons/internal/testkit/testenv"
)

func TestTheSchemaIsCurrent(t *testing.T) {
	t.Chdir(testenv.Root(t))
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), setfile.Schema); diff != "" {
		t.Errorf("run `make schema`:\n%s", diff)
	}
}

func TestTheSchemaTellsGoodSetsFromBad(t *testing.T) {
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(setfile.Schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("set.json", doc); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("set.json")
	frozen, err := os.ReadFile("../../manifests/testdata/v1/addons.yaml")
	if err != nil {
		t.Fatal(err)
	}
	const header = "apiVersion: kubectl-addons/v1\nkind: AddonSet\n"
	for text, valid := range map[string]bool{
		string(frozen):     true,
		header + "addons:": true,
		header + "addons: [{name: a, version: 1.20, variables: {A: 1, B: null, C: {secret: true}}}]": true,
		header + "addons: [{name: a, vrsion: v1}]":                                                   false,
		header + "addons: [{name: A_}]":                                                              false,
		header + "addons: [{weight: 1}]":                                                             false,
		header + "addons: [{name: a, variables: {A: {sekret: 1}}}]":                                  false,
		header + "order: random":                                                                     false,
		"apiVersion: v1\nkind: AddonSet":                                                             false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("want valid=%t, got %v for:\n%s", valid, err, text)
		}
	}
}
