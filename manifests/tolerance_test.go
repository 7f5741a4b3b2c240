package manifests

import (
	"strings"
	"testing"
	"testing/fstest"
)

func openWith(fields string) (*Workspace, error) {
	text := "apiVersion: kubectl-addons/v1\nkind: AddonSet\naddons:\n  - {name: app, source: {manifests: [x]}, " + fields + "}\n"
	return Open(fstest.MapFS{SetFile: {Data: []byte(text)}})
}

func TestSlipsInIgnoreFieldsAndWaitAreNamed(t *testing.T) {
	for fields, want := range map[string]string{
		"ignoreFields: [{kind: Job}]":                          "needs paths",
		"ignoreFields: [{paths: [/spec]}]":                     "needs a kind",
		"ignoreFields: [{kind: Job, paths: [spec.replicas]}]":  "like /spec/replicas",
		"ignoreFields: [{kind: Job, paths: [/metadata/name]}]": "identity",
		"wait: {except: [{kind: Job, name: '['}]}":             "no pattern",
	} {
		if _, err := openWith(fields); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "addons.yaml:4") {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

func TestIgnoreFieldsAndWaitNeedNoNewVendoring(t *testing.T) {
	var inputs []string
	for _, fields := range []string{"", "ignoreFields: [{kind: Job, paths: [/spec]}], wait: {enabled: false}"} {
		w, err := openWith(fields)
		if err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, w.Set.LockEntry(w.Set.Addons[0]).Inputs)
	}
	if inputs[0] != inputs[1] {
		t.Error(inputs)
	}
}
