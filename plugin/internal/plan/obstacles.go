package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
	"example.com/kubectl-addons/plugin/internal/report"
)

// clearObstacles deals with the objects that go only at the end of the run, and until then block their successors.
// It has the last word on a change's refusal.
func (pl planner) clearObstacles(p *Plan) {
	for _, a := range p.Addons {
		for _, change := range a.Objects {
			if change.Want != nil {
				pl.clearObstaclesOf(p, change)
			}
		}
	}
}

func (pl planner) clearObstaclesOf(p *Plan, change *Change) {
	if change.GroupKind() != object.Service && change.Refusal == nil {
		return
	}
	var held string
	var holders []*Deletion
	for _, d := range p.Outgoing(change.ID) {
		if what := heldByService(d.Live, change.Want); what != "" {
			held = what
			holders = append(holders, d)
		}
	}
	otherwiseValid := change.Refusal == nil || kube.IsAllocated(change.Refusal)
	switch {
	case len(holders) > 0 && otherwiseValid && pl.Recreate:
		change.Refusal = nil
		change.Displaces = holders
		change.NotValidated = true
		change.Reason = fmt.Sprintf("%s is deleted first, since it holds %s", holders[0].ID, held)
	case len(holders) > 0 && otherwiseValid:
		change.Refusal = change.Refuse(report.HeldByOutgoing, "%s needs %s, which %s holds until the run has ended: pass --recreate to delete that one first",
			change.ID, held, holders[0].ID)
	case change.Refusal != nil && change.Refusal.Code == report.RejectedByServer:
		change.Refusal.Message += p.ObstacleHint(change.ID, change.Refusal)
	}
}

// Outgoing returns the objects of id's kind that the run deletes after it has applied the others.
func (p *Plan) Outgoing(id object.ID) []*Deletion {
	var outgoing []*Deletion
	for _, r := range p.AllRemovals() {
		for _, d := range r.Doomed() {
			if r != p.OldCNI && d.GroupKind() == id.GroupKind() {
				outgoing = append(outgoing, d)
			}
		}
	}
	return outgoing
}

// ObstacleHint names an outgoing object that the server's refusal of id mentions, or returns "".
// Only an admission controller knows what else is exclusive, such as an Ingress's host.
func (p *Plan) ObstacleHint(id object.ID, refusal error) string {
	words := strings.FieldsFunc(refusal.Error(), func(r rune) bool { return strings.ContainsRune(" \n\"'`/,;()[]", r) })
	for _, d := range p.Outgoing(id) {
		if slices.ContainsFunc(words, func(word string) bool { return strings.TrimRight(word, ".:") == d.Name }) {
			return fmt.Sprintf("\n%s may be in its way. That one is ours, and goes only at the end of the run: delete it yourself, then install again", d.ID)
		}
	}
	return ""
}

// heldByService names a node port or address that both objects have, or returns "".
func heldByService(holder, want *unstructured.Unstructured) string {
	if want.GroupVersionKind().GroupKind() != object.Service {
		return ""
	}
	has := exclusives(holder)
	for _, wanted := range exclusives(want) {
		if slices.Contains(has, wanted) {
			return wanted
		}
	}
	return ""
}

func exclusives(service *unstructured.Unstructured) []string {
	spec := object.Get[map[string]any](service.Object, "spec")
	var held []string
	for _, address := range append(object.Items[string](spec, "clusterIPs"), object.Get[string](spec, "clusterIP")) {
		if address != "" && address != "None" {
			held = append(held, "the address "+address)
		}
	}
	ports := []int64{object.Get[int64](spec, "healthCheckNodePort")}
	for _, port := range object.Items[map[string]any](spec, "ports") {
		ports = append(ports, object.Get[int64](port, "nodePort"))
	}
	for _, port := range ports {
		if port != 0 {
			held = append(held, fmt.Sprint("the node port ", port))
		}
	}
	return held
}
