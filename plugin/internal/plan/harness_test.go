package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/apply"
	"example.com/kubectl-addons/plugin/internal/inventory"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/kube/kubetest"
	"example.com/kubectl-addons/plugin/internal/order"
	"example.com/kubectl-addons/plugin/internal/scope"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

// situation is a workspace and a cluster, both in memory. The set is called "one".
type situation struct {
	// header is laid into the set, and addons maps the inside of each entry to its objects.
	header string
	addons map[string][]string
	// installed are the addons as the last run left them: on record, and live.
	installed map[string][]string
	// live are further objects, and replace installed ones of the same name.
	live []string
	// gone are installed objects that have been deleted.
	gone []string
	// answer is what the server says to every dry run.
	answer  error
	request Request
}

// server answers a dry run with the wanted object.
type server struct{ answer error }

func (s server) Preview(_ context.Context, change apply.Change) (*unstructured.Unstructured, error) {
	return change.Want, s.answer
}

func (s server) PreviewAsNew(context.Context, apply.Change) error { return s.answer }

func (server) Allowed(context.Context, string, kube.Ref) (bool, error) { return true, nil }

func workspace(t *testing.T, header string, addons map[string][]string) scope.Workspace {
	t.Helper()
	entries := slices.Sorted(maps.Keys(addons))
	text := "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: one\n" + header + "\naddons: [\n"
	for _, entry := range entries {
		text += "{source: {manifests: [x]}, " + entry + "},\n"
	}
	files := fstest.MapFS{manifests.SetFile: {Data: []byte(text + "]")}}
	w, err := manifests.Open(files)
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range w.Set.Addons {
		testenv.Vendor(t, w, a, kubetest.Parse(t, addons[entries[i]]...))
	}
	settings := scope.ResolveSettings(w.Set, &inventory.Inventory{}, scope.Given{})
	return scope.Workspace{Set: w.Set, Lock: w.Lock, All: addon.LoadAll(w), Settings: settings}
}

func (s situation) snapshot(t *testing.T) *snapshot.Snapshot {
	t.Helper()
	inv := &inventory.Inventory{Addons: map[string]*inventory.Record{}}
	live := kubetest.Parse(t, append(s.live, "{apiVersion: v1, kind: Namespace, metadata: {name: ns}}")...)
	absent := slices.Concat(live, kubetest.Parse(t, s.gone...))
	before := workspace(t, "", s.installed)
	for _, a := range before.All {
		record := newAddon(order.Step{Addon: a}, inv, before).Next
		record.Needs = a.Needs
		inv.Addons[a.ID()] = record
		for _, o := range a.Objects {
			u, err := a.Render(o, before.Settings.Rendering)
			if err != nil {
				t.Fatal(err)
			}
			u.SetUID(types.UID(o.Name))
			u.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: kube.Manager, Operation: "Apply"}})
			hash, _ := a.Hash(o, before.Settings.Rendering)
			record.Objects[o.ID] = inventory.Entry{UID: u.GetUID(), Hash: hash, Fields: apply.Fingerprint(u)}
			if !slices.ContainsFunc(absent, func(other *unstructured.Unstructured) bool { return object.IDOf(other) == o.ID }) {
				live = append(live, u)
			}
		}
	}
	served := slices.Concat(live, kubetest.Parse(t, conf("x", ""), claim, job("x", ""), agent("x")))
	return &snapshot.Snapshot{Version: "v1.34.0", APIs: served.APIs(), Inventory: inv, Source: live}
}

func (s situation) install(t *testing.T) *Plan {
	t.Helper()
	p, err := Install(t.Context(), workspace(t, s.header, s.addons), s.snapshot(t), server{s.answer}, s.request)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// summary has a word for each change, deletion, refusal and consent of a plan.
func summary(p *Plan) string {
	var words []string
	for _, e := range p.Effects() {
		for _, change := range e.Changes {
			word := string(change.Action) + ":" + change.Name
			if change.NotValidated {
				word += "?"
			}
			words = append(words, word)
		}
		for _, d := range e.Deletions {
			if d.Decision == Delete {
				words = append(words, "delete:"+d.Name)
			} else {
				words = append(words, "keep:"+d.Name)
			}
		}
	}
	for _, r := range p.Refusals {
		words = append(words, "refuse:"+string(r.Code))
	}
	if len(p.Consents) > 0 {
		words = append(words, "ask")
	}
	return strings.Join(words, " ")
}

func conf(name, data string, metadata ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: ns, %s}, data: {%s}}", name, strings.Join(metadata, ", "), data)
}

func job(name, annotations string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: ns, annotations: {%s}}}", name, annotations)
}

func agent(name string) string {
	return "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: " + name + ", namespace: ns}}"
}

const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: ns}}"

func app(objects ...string) map[string][]string { return map[string][]string{"name: app": objects} }
