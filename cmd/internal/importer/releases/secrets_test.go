package releases

import (
	"testing"

	"example.com/kubectl-addons/cmd/internal/importer"
	"example.com/kubectl-addons/internal/helmrelease"
	"example.com/kubectl-addons/internal/holes"
)

func TestATextIsASecretIfOnlyASecretHasIt(t *testing.T) {
	release := helmrelease.Release{Manifest: `
apiVersion: v1
kind: Secret
metadata: {name: named}
data: {a: ` + holes.Encode("whole") + `, b: ` + holes.Encode("encoded") + `, c: ` + holes.Encode("named") + `}
stringData: {flag: "true", host: db.test, file: "level: debug\nword: Zx81!kq7w\nurl: http://am:9093/a1b2"}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: public}, data: {host: "db.test:5432"}}
`}
	for text, want := range map[string]bool{
		"whole": true, holes.Encode("encoded"): true, "Zx81!kq7w": true,
		"named": false, "true": false, "db.test": false, "debug": false, "http://am:9093/a1b2": false, "unused": false, "": false,
	} {
		objects, err := release.Objects()
		if err != nil {
			t.Fatal(err)
		}
		list := []any{text}
		markSecrets(map[string]any{"inner": map[string]any{"list": list}}, objects)
		if got := list[0] == any(importer.Secret{Text: text}); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
