package ready

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/podutils"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin/internal/kube"
)

// Replicas mostly fail alike.
const podsExplained = 2

// Explain returns lines that say why u is not ready: its pods' states, their events and last log lines.
// It reports what it can read, and stays silent on the rest.
func Explain(ctx context.Context, c *kube.Client, u *unstructured.Unstructured) []string {
	var lines []string
	if state, message := condition(u, "ReplicaFailure"); state == "True" {
		lines = append(lines, message)
	}
	pods, _ := podsOf(ctx, c, u)
	pods = slices.DeleteFunc(pods, func(p *corev1.Pod) bool { return podutils.IsPodReady(p) || p.Status.Phase == corev1.PodSucceeded })
	if len(pods) == 0 {
		return append(lines, warnings(ctx, c, u)...)
	}
	// The newest pods are those of this install.
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, p := range pods[:min(len(pods), podsExplained)] {
		lines = append(lines, fmt.Sprintf("pod %s/%s is %s", p.Namespace, p.Name, p.Status.Phase))
		for _, line := range slices.Concat(podState(ctx, c, p), warnings(ctx, c, p)) {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

func podsOf(ctx context.Context, c kube.Lister, u *unstructured.Unstructured) ([]*corev1.Pod, error) {
	if u.GroupVersionKind().GroupKind() == object.Pod {
		return kube.ListAs[corev1.Pod](ctx, c, kube.Pods.In(u.GetNamespace()), kube.Query{Fields: "metadata.name=" + u.GetName()})
	}
	raw, err := kube.As[metav1.LabelSelector](&unstructured.Unstructured{Object: object.Get[map[string]any](u.Object, "spec", "selector")})
	if err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(raw)
	if err != nil || selector.Empty() {
		return nil, err
	}
	return kube.ListAs[corev1.Pod](ctx, c, kube.Pods.In(u.GetNamespace()), kube.Query{Labels: selector.String()})
}

func podState(ctx context.Context, c *kube.Client, p *corev1.Pod) []string {
	var lines []string
	for _, cond := range p.Status.Conditions {
		if cond.Type == corev1.PodScheduled && cond.Status == corev1.ConditionFalse {
			lines = append(lines, cond.Reason+": "+cond.Message)
		}
	}
	for _, s := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		if w := s.State.Waiting; w != nil && w.Reason != "PodInitializing" {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("container %s (%s): %s: %s", s.Name, s.Image, w.Reason, w.Message), ": "))
		}
		exit := s.State.Terminated
		if exit == nil {
			exit = s.LastTerminationState.Terminated
		}
		if s.Ready || exit == nil || exit.ExitCode == 0 {
			continue
		}
		lines = append(lines, fmt.Sprintf("container %s exited with code %d (%s)", s.Name, exit.ExitCode, exit.Reason))
		// The crashed run is the latest one, unless the next has started.
		if log, err := c.Logs(ctx, p.Namespace, p.Name, s.Name, s.State.Running != nil); err == nil {
			for line := range strings.Lines(log) {
				lines = append(lines, "  | "+strings.TrimRight(line, "\r\n"))
			}
		}
	}
	return lines
}

func warnings(ctx context.Context, c *kube.Client, of metav1.Object) []string {
	events, _ := kube.ListAs[corev1.Event](ctx, c, kube.Events.In(of.GetNamespace()), kube.Query{Fields: "type=Warning,involvedObject.name=" + of.GetName()})
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	var lines []string
	for _, e := range events {
		if uid := e.InvolvedObject.UID; uid == "" || uid == of.GetUID() {
			lines = append(lines, "event "+e.Reason+": "+e.Message)
		}
	}
	return lines[max(0, len(lines)-3):]
}
