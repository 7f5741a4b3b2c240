// Package order puts addons in order, and says why.
package order

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-addons/plugin/internal/addon"
)

// Cause is the kind of reason for an edge.
type Cause int

// The causes of edges.
const (
	// Needed is a stated need, or the use of an API that the other addon brings.
	Needed Cause = iota
	// Namespace is the use of a Namespace that the other addon ships.
	Namespace
	// Network is the use of the pod network.
	Network
	// Sequence is a weight, a place in the list, or a webhook: it orders, but neither addon depends on the other.
	Sequence
)

// Edge says that an addon waits for another.
type Edge struct {
	On     *addon.Addon
	Cause  Cause
	Reason string
}

// Step is an addon and what it waits for.
type Step struct {
	*addon.Addon
	After []Edge
}

// Request says what to order.
type Request struct {
	// Addons are those that may be installed, in list order, with at most one primary CNI.
	Addons []*addon.Addon
	// Named limits the order to these IDs and what they need. Nil means all.
	Named []string
	// BringCNI counts the CNI among what the named addons need.
	BringCNI bool
	// HasNetwork reports whether pods have a network before this run. It may be nil.
	HasNetwork func() bool
	// Listed keeps to list order.
	Listed bool
	// Namespaces is nil where there is no cluster to ask.
	Namespaces LiveNamespaces
}

type graph map[*addon.Addon][]Edge

// Make returns the steps in an order that respects every edge, or the cycle that forbids one.
// An edge may lead to an addon that is not among the steps, such as a CNI that is there already.
func Make(r Request) ([]Step, error) {
	g, preferred := infer(r.Addons, r.Namespaces)
	chosen := g.closure(r, preferred)
	g.addSequence(chosen, r.Listed)
	_, err := g.sort(chosen)
	if err != nil && r.HasNetwork != nil && r.HasNetwork() {
		g.freeFromCNI(chosen)
		_, err = g.sort(chosen)
	}
	if err != nil {
		return nil, err
	}
	g.prefer(chosen, preferred, func(e Edge) bool { return e.Cause == Needed })
	g.prefer(chosen, preferred, func(e Edge) bool { return e.Cause != Needed })
	return g.sort(chosen)
}

// freeFromCNI lets what the CNI itself waits for, such as the CRD of its ServiceMonitor, use the network that is there already.
func (g graph) freeFromCNI(addons []*addon.Addon) {
	for _, a := range addons {
		g[a] = slices.DeleteFunc(slices.Clone(g[a]), func(e Edge) bool {
			return e.Cause == Network && g.reaches(e.On, a, map[*addon.Addon]bool{})
		})
	}
}

// prefer adds the wanted edges that close no cycle.
func (g graph) prefer(addons []*addon.Addon, preferred graph, wanted func(Edge) bool) {
	for _, a := range addons {
		for _, e := range preferred[a] {
			if wanted(e) && !g.reaches(e.On, a, map[*addon.Addon]bool{}) {
				g.add(a, e)
			}
		}
	}
}

func (g graph) add(a *addon.Addon, e Edge) {
	if !slices.ContainsFunc(g[a], func(old Edge) bool { return old.On == e.On && old.Cause <= e.Cause }) {
		g[a] = append(g[a], e)
	}
}

func (g graph) closure(r Request, preferred graph) []*addon.Addon {
	in := map[*addon.Addon]bool{}
	var bring func(*addon.Addon)
	bring = func(a *addon.Addon) {
		if in[a] {
			return
		}
		in[a] = true
		for _, e := range g[a] {
			if e.Cause != Network || r.BringCNI {
				bring(e.On)
			}
		}
		for _, e := range preferred[a] {
			if e.Cause == Needed {
				bring(e.On)
			}
		}
	}
	for _, a := range r.Addons {
		if r.Named == nil || slices.Contains(r.Named, a.ID()) {
			bring(a)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Addons), func(a *addon.Addon) bool { return !in[a] })
}

func (g graph) addSequence(addons []*addon.Addon, listed bool) {
	if listed {
		for i := 1; i < len(addons); i++ {
			g.add(addons[i], Edge{addons[i-1], Sequence, "it is listed later, and order is `listed`"})
		}
		return
	}
	var previous, current []*addon.Addon
	for _, a := range slices.SortedStableFunc(slices.Values(addons), func(a, b *addon.Addon) int { return cmp.Compare(a.Weight, b.Weight) }) {
		if len(current) > 0 && current[0].Weight != a.Weight {
			previous, current = current, nil
		}
		current = append(current, a)
		for _, p := range previous {
			g.add(a, Edge{p, Sequence, fmt.Sprintf("its weight %d is above %d", a.Weight, p.Weight)})
		}
	}
}

func (g graph) reaches(from, to *addon.Addon, seen map[*addon.Addon]bool) bool {
	if from == to || seen[from] {
		return from == to
	}
	seen[from] = true
	return slices.ContainsFunc(g[from], func(e Edge) bool { return g.reaches(e.On, to, seen) })
}

func (g graph) sort(addons []*addon.Addon) ([]Step, error) {
	var steps []Step
	var chain []string
	done, depth := map[*addon.Addon]bool{}, map[*addon.Addon]int{}
	var visit func(*addon.Addon) error
	visit = func(a *addon.Addon) error {
		if done[a] || !slices.Contains(addons, a) {
			return nil
		}
		if start, open := depth[a]; open {
			return fmt.Errorf("no order can work, since each of these waits for the next:\n  %s\nChange `needs`, `weight` or `order` in addons.yaml, or split an addon",
				strings.Join(chain[start:], "\n  "))
		}
		depth[a] = len(chain)
		for _, e := range g[a] {
			chain = append(chain, fmt.Sprintf("%s after %s: %s", a.ID(), e.On.ID(), e.Reason))
			if err := visit(e.On); err != nil {
				return err
			}
			chain = chain[:len(chain)-1]
		}
		done[a] = true
		steps = append(steps, Step{a, g[a]})
		return nil
	}
	for _, a := range addons {
		if err := visit(a); err != nil {
			return nil, err
		}
	}
	return steps, nil
}
