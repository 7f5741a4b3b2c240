package scope

import (
	"cmp"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/facts"
	"example.com/kubectl-addons/plugin/internal/report"
)

// question is all that bears on the value of one variable that is tied to the cluster.
type question struct {
	addon, name string
	declared    manifests.Variable
	fact        facts.Fact
	// given is the user's value: of this run, of an earlier one, or with givenInSet from the addon's entry.
	given              *string
	givenInSet, forced bool
	// inUse is what the installed addon got when it was given nothing.
	inUse *string
}

// Answer is what became of a variable that is tied to the cluster.
type Answer struct {
	report.Findings
	Addon, Variable string
	// Value is "" where none was found.
	Value string
	// IsDefault says that Value is the declared default.
	IsDefault bool
	// Source is set when this run takes Value from the cluster, and says from where.
	Source string
}

func (q question) answer() Answer {
	var a Answer
	switch {
	case q.given != nil:
		a = q.checkGiven(*q.given)
	case q.inUse != nil:
		a = q.keep(*q.inUse)
	default:
		a = q.choose()
	}
	a.Addon, a.Variable = q.addon, q.name
	a.IsDefault = q.isDefault(a.Value)
	return a
}

func (q question) isDefault(value string) bool {
	return q.declared.Default != nil && *q.declared.Default == value
}

func (q question) checkGiven(value string) Answer {
	a := Answer{Value: value}
	reason := q.fact.Contradiction(value)
	switch {
	case reason == "":
	case q.forced:
		a.Warn("%s: %s is forced to %q, although %s", q.addon, q.name, value, reason)
	case q.givenInSet:
		a.Refuse(report.ContradictsCluster, q.addon, "%s: %s gives %s the value %q, which cannot be %s: %s.\n"+
			"Correct or remove it there. To keep it on this cluster, pass %s",
			q.addon, manifests.SetFile, q.name, value, q.fact.Title, reason, q.set(variables.Force+value))
	default:
		a.Refuse(report.ContradictsCluster, q.addon, "%s: %s is %q, which cannot be %s: %s.\n%s",
			q.addon, q.name, value, q.fact.Title, reason, q.waysOut(value))
	}
	return a
}

// keep never changes a running addon's addresses unasked: not when a source cannot be read today, nor when it says otherwise.
func (q question) keep(value string) Answer {
	a := Answer{Value: value}
	if reason := q.fact.Contradiction(value); reason != "" {
		a.Refuse(report.ContradictsCluster, q.addon, "%s is installed, and would keep %q for %s, which cannot be %s: %s.\n%s",
			q.addon, value, q.name, q.fact.Title, reason, q.waysOut(value))
	}
	return a
}

// choose finds the first value: the cluster's, else a customary one or the default, with a warning.
func (q question) choose() Answer {
	var a Answer
	fact, fallback := q.fact, q.declared.Default
	silence := "nothing states " + fact.Title
	if len(fact.Unread) > 0 {
		silence = fmt.Sprintf("nothing that could be read states %s (not read: %s)", fact.Title, strings.Join(fact.Unread, "; "))
	}
	ask := func(reason string) {
		a.Refuse(report.MissingVariable, q.addon, "%s needs a value for %s: %s. Pass --set %[2]s=VALUE", q.addon, q.name, reason)
	}
	switch {
	case fact.Doubt != "":
		ask(fact.Title + " is in doubt, since " + fact.Doubt)
	case fact.Customary && len(fact.Unread) > 0 && !q.isDefault(fact.Value):
		ask(silence + ". It is often " + fact.Value + " on such a cluster")
	case fact.Customary:
		a.Value = fact.Value
		a.Warn("%s: %s, so %s is %s, as is customary with %s. If the kubelets are to use another, pass --set %[3]s=VALUE",
			q.addon, silence, q.name, fact.Value, fact.Source)
	case fact.Value != "":
		a.Value, a.Source = fact.Value, fact.Source
	case fallback == nil:
		ask(silence)
	case fact.Contradiction(*fallback) != "":
		ask(fmt.Sprintf("%s, and the default, %s, cannot be it: %s", silence, *fallback, fact.Contradiction(*fallback)))
	default:
		a.Value = *fallback
		a.Warn("%s: %s, so %s keeps its default, %s. If that is wrong, pass --set %[3]s=VALUE", q.addon, silence, q.name, *fallback)
	}
	return a
}

func (q question) waysOut(value string) string {
	return fmt.Sprintf("Pass %s, or if you know better than the cluster, %s", q.set(cmp.Or(q.fact.Value, "VALUE")), q.set(variables.Force+value))
}

func (q question) set(value string) string { return "--set " + shellescape.Quote(q.name+"="+value) }
