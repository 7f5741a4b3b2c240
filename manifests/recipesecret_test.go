package manifests

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/kubectl-addons/lock"
)

func TestARecipesCredentialsStayOutOfTheLock(t *testing.T) {
	const url = "https://me:hunter2@h.test/a.yaml?token=hunter2"
	files := fstest.MapFS{
		SetFile:        {Data: []byte("{apiVersion: kubectl-addons/v1, kind: AddonSet, catalog: catalog.yaml, addons: [{name: app}]}")},
		"catalog.yaml": {Data: []byte("{apiVersion: kubectl-addons/v1, kind: AddonCatalog, recipes: [{name: app, source: {manifests: ['" + url + "']}}]}")},
	}
	w, err := Open(files)
	if err != nil {
		t.Fatal(err)
	}
	entry := w.Set.LockEntry(w.Set.Addons[0])
	if strings.Contains(string(entry.Recipe), "hunter2") || w.Set.Addons[0].Source.Manifests[0] != url {
		t.Errorf("the lock gets %s, and the fetch %s", entry.Recipe, w.Set.Addons[0].Source.Manifests)
	}

	// An early release locked the recipe whole. Only an update changes that.
	catalog, _ := w.Catalog()
	recipe, _ := catalog.Find("app")
	entry.Recipe, _ = json.Marshal(recipe.Addon)
	early, _ := (&lock.Lock{Addons: []lock.Addon{entry}}).Encode()
	files[lock.FileName] = &fstest.MapFile{Data: early}
	w, err = Open(files)
	if err != nil {
		t.Fatal(err)
	}
	if now := w.Set.LockEntry(w.Set.Addons[0]); !reflect.DeepEqual(now, entry) {
		t.Errorf("the entry changed to %+v", now)
	}
	updated, err := w.WithCurrentRecipe("app")
	if recipe := w.Set.LockEntry(updated).Recipe; err != nil || strings.Contains(string(recipe), "hunter2") {
		t.Errorf("an update locks %s (%v)", recipe, err)
	}
}

// Without their catalog, these are read back from the lock.
func TestBuiltinRecipesAreLockedWhole(t *testing.T) {
	catalog, err := BuiltinCatalog()
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range catalog {
		if !reflect.DeepEqual(r.Source.Redacted(), r.Source) {
			t.Errorf("a URL of %s looks as if it held a secret", r.ID())
		}
	}
}
