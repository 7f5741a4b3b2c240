package ready

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubectl/pkg/util/podutils"

	"example.com/kubectl-addons/plugin/internal/kube"
)

// daemonSet overlooks unreachable nodes, or one dead machine would fail every install of a CNI.
func daemonSet(ctx context.Context, c kube.Lister, u *unstructured.Unstructured) Verdict {
	ds, err := kube.As[appsv1.DaemonSet](u)
	if err != nil {
		return Verdict{Message: err.Error()}
	}
	s := ds.Status
	if s.ObservedGeneration < ds.Generation {
		return unseen
	}
	rolling := ds.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	good := s.NumberAvailable
	if rolling {
		good = min(good, s.UpdatedNumberScheduled)
	}
	if good >= s.DesiredNumberScheduled {
		return Verdict{Ready: true, Message: notReplaced(u, int64(s.DesiredNumberScheduled-s.UpdatedNumberScheduled))}
	}
	pending := Verdict{Message: fmt.Sprintf("%d of %d pods are up to date and available", good, s.DesiredNumberScheduled)}
	if !rolling {
		pending.Message = fmt.Sprintf("%d of %d pods are available; %s", good, s.DesiredNumberScheduled, onDeleteNote)
	}
	if good == 0 {
		return pending
	}
	lost := unreachable(ctx, c, ds)
	if len(lost) > 0 {
		// A pod that cannot stop there uses up maxUnavailable, and so holds up the rest.
		pending.Message += "; unreachable nodes: " + strings.Join(lost, ", ")
	}
	// A misscheduled pod is on a lost node that the controller has already stopped counting.
	if len(lost) == 0 || good < s.DesiredNumberScheduled-int32(len(lost))+min(s.NumberMisscheduled, int32(len(lost))) {
		return pending
	}
	pods, err := podsOf(ctx, c, u)
	if err != nil || slices.ContainsFunc(pods, func(p *corev1.Pod) bool {
		stale := rolling && p.Labels["pod-template-generation"] != ds.Annotations[appsv1.DeprecatedTemplateGeneration]
		return !slices.Contains(lost, nodeOf(p)) && (stale || !podutils.IsPodReady(p))
	}) {
		return pending
	}
	return Verdict{Ready: true, Message: fmt.Sprintf("DaemonSet %s/%s is ready except on unreachable nodes: %s", ds.Namespace, ds.Name, strings.Join(lost, ", "))}
}

func unreachable(ctx context.Context, c kube.Lister, ds *appsv1.DaemonSet) []string {
	// Metadata does not show a node's state, and a user who may not list nodes gets the strict verdict.
	nodes, _ := kube.ListAs[corev1.Node](ctx, c, kube.Nodes.In(""), kube.Query{})
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: ds.Spec.Template.Spec})
	var names []string
	for _, n := range nodes {
		lost := slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
		}) || slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable })
		if wanted, _ := affinity.Match(n); lost && wanted {
			names = append(names, n.Name)
		}
	}
	return names
}

// nodeOf also knows the node of a DaemonSet's pod that is not scheduled yet.
func nodeOf(p *corev1.Pod) string {
	if a := p.Spec.Affinity; p.Spec.NodeName == "" && a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, field := range term.MatchFields {
				return strings.Join(field.Values, ",")
			}
		}
	}
	return p.Spec.NodeName
}
