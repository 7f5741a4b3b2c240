package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"example.com/kubectl-addons/plugin"
)

var pastTense = map[plugin.Action]string{
	plugin.Create: "created", plugin.Update: "updated", plugin.Adopt: "adopted", plugin.Recreate: "recreated",
	plugin.RunHook: "run", plugin.Delete: "deleted", plugin.Keep: "kept",
}

// printResult shows what install or uninstall did or, for a dry run, would do.
func printResult(w io.Writer, r *plugin.Result) error {
	if len(r.Addons) == 0 {
		_, err := fmt.Fprintln(w, "Nothing to do.")
		return err
	}
	if r.DryRun != "" {
		printPlan(w, r)
		return nil
	}
	rows := [][]string{{"ADDON", "VERSION", "RESULT", "OBJECTS"}}
	for _, a := range r.Addons {
		rows = append(rows, []string{a.Addon, versionChange(a), string(a.Outcome), objectCounts(a)})
	}
	if err := printTable(w, rows); err != nil {
		return err
	}
	for _, a := range r.Addons {
		printDetails(w, a)
	}
	printHelmReleases(w, r, "")
	if len(r.NotRestored) > 0 {
		fmt.Fprintf(w, "\nNot restored:\n  %s\n", plain(strings.Join(r.NotRestored, "\n  ")))
	}
	return nil
}

// printDetails leaves out what a first install or an uninstall plainly does, which would be every object.
func printDetails(w io.Writer, a plugin.AddonResult) {
	var lines []string
	for _, o := range a.Objects {
		routine := a.Outcome == plugin.Removed && o.Action == plugin.Delete && o.Reason == "" || a.Outcome != plugin.Updated && (o.Action == plugin.Create || o.Action == plugin.Adopt && o.Reason == "")
		if !routine {
			lines = append(lines, withReason(pastTense[o.Action]+" "+o.String(), o.Reason))
		}
	}
	heading := a.Addon
	if a.Error != "" {
		heading += " " + string(a.Outcome)
		lines = append(lines, strings.Split(a.Error, "\n")...)
	}
	if len(lines) > 0 {
		fmt.Fprintf(w, "\n%s:\n  %s\n", heading, plain(strings.Join(lines, "\n  ")))
	}
}

func printPlan(w io.Writer, r *plugin.Result) {
	for i, a := range r.Addons {
		heading := fmt.Sprintf("%d. %s", i+1, a.Addon)
		if a.Version != "" {
			heading += " " + versionChange(a)
		}
		if a.Outcome != plugin.Planned {
			heading += ": would be " + string(a.Outcome)
		}
		fmt.Fprintln(w, plain(heading))
		for _, e := range a.After {
			fmt.Fprintf(w, "   after %s: %s\n", e.Addon, plain(e.Reason))
		}
		for _, o := range a.Objects {
			fmt.Fprintf(w, "   %s\n", plain(plannedChange(o)))
		}
	}
	printHelmReleases(w, r, "")
	fmt.Fprintf(w, "Dry run (%s): nothing was changed.\n", r.DryRun)
}

func plannedChange(o plugin.ObjectResult) string {
	action := string(o.Action)
	if o.NotValidated {
		action += ", not validated"
	}
	return withReason(o.String()+": "+action, o.Reason)
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + " (" + reason + ")"
}

func versionChange(a plugin.AddonResult) string {
	if a.PreviousVersion != "" {
		return a.PreviousVersion + " -> " + cmp.Or(a.Version, "-")
	}
	return cmp.Or(a.Version, "-")
}

func objectCounts(a plugin.AddonResult) string {
	var words []string
	for _, o := range a.Objects {
		words = append(words, pastTense[o.Action])
	}
	for range a.Unchanged {
		words = append(words, "unchanged")
	}
	return cmp.Or(tally(words), "-")
}

// tally turns a, b, a into "2 a, 1 b".
func tally(words []string) string {
	counts := map[string]int{}
	for _, word := range words {
		counts[word]++
	}
	var parts []string
	for _, word := range words {
		if n := counts[word]; n > 0 {
			parts, counts[word] = append(parts, fmt.Sprintf("%d %s", n, word)), 0
		}
	}
	return strings.Join(parts, ", ")
}

func summarizeResult(r *plugin.Result) (string, bool) {
	var outcomes []string
	for _, a := range r.Addons {
		outcomes = append(outcomes, string(a.Outcome))
	}
	return tally(outcomes), false
}
