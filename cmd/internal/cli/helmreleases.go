package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/plugin"
)

// printHelmReleases says what became of each adopted release, and what it leaves. prefix begins every line.
func printHelmReleases(w io.Writer, r *plugin.Result, prefix string) {
	var lines []string
	for _, release := range r.HelmReleases {
		lines = append(lines, fmt.Sprintf("Helm release %s/%s (%s %s): %s", release.Namespace, release.Name, release.Chart, release.Version, helmOutcome(release, r.DryRun)))
		if len(release.Leftovers) > 0 {
			lines = append(lines, "  These stay as they are. To keep one, add it to an addon's values or manifests, and install with --adopt. Otherwise delete it:")
		}
		for _, leftover := range release.Leftovers {
			lines = append(lines, "    "+object.ID(leftover.ObjectRef).String()+": "+leftoverAdvice(leftover, r.Context))
		}
	}
	if len(lines) > 0 && prefix == "" {
		fmt.Fprintln(w)
	}
	for _, line := range lines {
		fmt.Fprintln(w, prefix+plain(line))
	}
}

// printHelmDiff ends a diff, and says once what that leaves out of each object.
func printHelmDiff(w io.Writer, r *plugin.Result) {
	printHelmReleases(w, r, "# ")
	adopts := func(a plugin.AddonResult) bool {
		return slices.ContainsFunc(a.Objects, func(o plugin.ObjectResult) bool { return o.Action == plugin.Adopt })
	}
	if len(r.HelmReleases) > 0 && slices.ContainsFunc(r.Addons, adopts) {
		fmt.Fprintln(w, "# Not shown: adopted objects lose the label and annotations by which Helm claims them. Hooks are compared with the release's.")
	}
}

func helmOutcome(release plugin.HelmRelease, dryRun plugin.DryRun) string {
	lacks := "the set has all of its objects"
	if len(release.Leftovers) > 0 {
		lacks = fmt.Sprintf("the set lacks %d of its objects", len(release.Leftovers))
	}
	switch {
	case release.Retired && dryRun != "":
		return "would be retired; " + lacks
	case release.Retired:
		return "retired; " + lacks
	case release.Error != "":
		return "not retired: " + release.Error
	}
	return lacks
}

// leftoverAdvice gives no command to paste for a deletion that would destroy more than the object.
// The command names the context, since the current one may be another cluster's.
func leftoverAdvice(leftover plugin.Leftover, context string) string {
	if leftover.HoldsData {
		return "deleting it may destroy data"
	}
	kind := strings.TrimSuffix(strings.ToLower(leftover.Kind)+"."+leftover.Group, ".")
	command := []string{"kubectl", "delete", kind + "/" + leftover.Name}
	if leftover.Namespace != "" {
		command = append(command, "-n", leftover.Namespace)
	}
	if context != "" {
		command = append(command, "--context", context)
	}
	return shellescape.QuoteCommand(command)
}
