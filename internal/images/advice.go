package images

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/manifests"
)

// Adviser says why an addon's look-alikes are left alone, and for those in several fields, which rule pins them.
type Adviser struct {
	// Objects and Uses are all that the addon has: what suits one image depends on its reader, and on the others.
	Objects []*unstructured.Unstructured
	Uses    []Use
}

const addRule = string(assembled) + "; to pin it, add to imageRules.split: "

// Reason completes "it is skipped, as".
func (a Adviser) Reason(use Use) string {
	g := use.guess
	if g == nil || use.Doubt != assembled {
		return string(use.Doubt)
	}
	rule := g.rule
	shared := slices.ContainsFunc(a.Uses, func(other Use) bool {
		return other.guess != nil && other.guess.tagFrom == g.digestTo && other.guess.ref != g.ref
	})
	switch {
	case a.takesWholeReference(rule.Repository):
		rule.Whole = true
	case shared:
		return string(assembled) + ", and other images have the same field for their tag, so no digest can go there; give each image a tag of its own in the source's values"
	case g.suffixed:
		return string(assembled) + ", and " + rule.TagSuffix + " is added to its tag, so no digest can go there; move that into the tag in the source's values"
	default:
		rule.TagSuffix = ""
	}
	return addRule + ruleText(rule)
}

// takesWholeReference looks for a template that tests the field for a slash, which is how one tells a whole reference from a name.
func (a Adviser) takesWholeReference(path string) bool {
	test := regexp.MustCompile(`contains "/".*\.` + regexp.QuoteMeta(path) + `\b`)
	return slices.ContainsFunc(a.Objects, func(u *unstructured.Unstructured) bool {
		for _, value := range object.Get[map[string]any](u.Object, "data") {
			if text, ok := value.(string); ok && test.MatchString(text) {
				return true
			}
		}
		return false
	})
}

var plainKey = regexp.MustCompile(`^[A-Za-z][\w.-]{2,}$`)

func ruleText(r manifests.SplitImage) string {
	var fields []string
	for _, f := range [][2]string{
		{"kind", r.Kind}, {"registry", r.Registry}, {"repository", r.Repository}, {"tag", r.Tag},
		{"defaultTag", r.DefaultTag}, {"tagSuffix", r.TagSuffix}, {"digest", r.Digest},
	} {
		if plainKey.MatchString(f[1]) {
			fields = append(fields, f[0]+": "+f[1])
		} else if f[1] != "" {
			fields = append(fields, f[0]+": "+strconv.Quote(f[1]))
		}
	}
	if r.Whole {
		fields = append(fields, "whole: true")
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// Leftover is an image that has no digest, so that neither a mirror nor a bundle takes it along.
type Leftover struct {
	Text string
	// Object is the first that names it.
	Object  object.ID
	Reasons []string
}

// Warning says what follows from it, which completes "is not pinned, so".
func (l Leftover) Warning(consequence string) string {
	var reasons, rules []string
	for _, reason := range l.Reasons {
		if rule, ok := strings.CutPrefix(reason, addRule); ok {
			rules = append(rules, rule)
		} else {
			reasons = append(reasons, reason)
		}
	}
	if len(rules) > 0 {
		reasons = append(reasons, addRule+strings.Join(rules, ", "))
	}
	return fmt.Sprintf("the image %q in %s is not pinned, so %s. It is skipped, as %s", l.Text, l.Object, consequence, strings.Join(reasons, "; and as "))
}

// Leftovers returns each of an addon's leftovers once. It changes no object, so they may be shared.
func Leftovers(objects []*unstructured.Unstructured, rules manifests.ImageRules) []Leftover {
	adviser := Adviser{Objects: objects}
	var holders []object.ID
	for _, u := range objects {
		Rewrite(u.Object, rules, func(use Use) string {
			if use.likely && (use.Doubt != "" || Split(use.Text).Digest == "") {
				adviser.Uses = append(adviser.Uses, use)
				holders = append(holders, object.IDOf(u))
			}
			return use.Text
		})
	}
	var list []Leftover
	for i, use := range adviser.Uses {
		at := slices.IndexFunc(list, func(l Leftover) bool { return l.Text == use.Text })
		if at < 0 {
			at = len(list)
			list = append(list, Leftover{Text: use.Text, Object: holders[i]})
		}
		reason := adviser.Reason(use)
		switch use.Doubt {
		case "":
			reason = "it has no digest"
		case unnamed, mentioned, defaulted:
			reason += "; if it is pulled, add it to imageRules.pin"
		}
		if !slices.Contains(list[at].Reasons, reason) {
			list[at].Reasons = append(list[at].Reasons, reason)
		}
	}
	return list
}
