package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/kubectl-addons/vendorer"
)

// maxFieldsShown keeps one object from drowning a report. JSON and YAML hold every field.
const maxFieldsShown = 40

const (
	missingAPIsHeading = "APIs that charts asked for in vain"
	missingAPIsAdvice  = "If your clusters have one, add the addon that brings it, or name it in the chart's `source.helm.apiVersions`."
)

// oneLine keeps upstream's text from starting a line of its own or steering a terminal.
func oneLine(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func (a *app) warnOf(report *vendorer.Report) {
	for _, addon := range report.Addons {
		for _, warning := range addon.Warnings {
			a.warn(addon.Addon + ": " + oneLine(warning))
		}
	}
}

type risk struct {
	vendorer.Finding
	addon string
}

// risksOf returns every addon's findings, gravest first.
func risksOf(report *vendorer.Report) []risk {
	var risks []risk
	for _, severity := range []vendorer.Severity{vendorer.High, vendorer.Medium, vendorer.Low} {
		for _, addon := range report.Addons {
			for _, f := range addon.Findings {
				if f.Severity == severity {
					risks = append(risks, risk{f, addon.Addon})
				}
			}
		}
	}
	return risks
}

func (r risk) text() string {
	if r.Object.Kind == "" {
		return r.Message
	}
	return r.Object.String() + ": " + r.Message
}

func hasChanges(report *vendorer.Report) bool {
	return slices.ContainsFunc(report.Addons, func(a vendorer.AddonReport) bool { return len(a.Changes) > 0 })
}

// driftsToShow leaves out what the status says already.
func driftsToShow(addon vendorer.AddonReport, v vendorFlags) []vendorer.Drift {
	if addon.Status == vendorer.Added && !v.check {
		return nil
	}
	return addon.Drift
}

func hasDetails(addon vendorer.AddonReport, v vendorFlags) bool {
	return len(driftsToShow(addon, v))+len(addon.Changes)+len(addon.Unpinned) > 0
}

// changeLines gives a line for each object, starting with +, - or ~, and an indented one for each field.
func changeLines(changes []vendorer.Change) []string {
	var lines []string
	for _, c := range changes {
		sign := cmp.Or(map[string]string{"added": "+", "removed": "-"}[string(c.Action)], "~")
		name := c.Object.String()
		if c.Hook != "" {
			name += " (" + c.Hook + " hook)"
		}
		if c.OnlyOn != "" {
			name += " (on " + c.OnlyOn + ")"
		}
		lines = append(lines, sign+" "+oneLine(name))
		for i, f := range c.Fields {
			if i == maxFieldsShown {
				lines = append(lines, fmt.Sprintf("    and %d more fields; -o json lists them", len(c.Fields)-i))
				break
			}
			lines = append(lines, "    "+oneLine(f.String()))
		}
	}
	return lines
}

func unpinnedText(u vendorer.Unpinned) string {
	return fmt.Sprintf("%q in %s (%s): skipped, as %s", u.Text, u.Object, u.Path, u.Reason)
}

func summaryRows(report *vendorer.Report) [][]string {
	rows := [][]string{{"ADDON", "VERSION", "OBJECTS", "IMAGES", "STATUS"}}
	for _, a := range report.Addons {
		status := string(a.Status)
		if a.Newer != "" {
			status += "; newer release: " + a.Newer
		}
		rows = append(rows, []string{a.Addon, oneLine(cmp.Or(a.Version, "-")), strconv.Itoa(a.Objects), strconv.Itoa(a.Images), oneLine(status)})
	}
	return rows
}

func verdict(report *vendorer.Report, v vendorFlags) string {
	command := "kubectl addons vendor"
	if v.Latest {
		command += " --latest"
	} else if v.Update {
		command += " --update"
	}
	switch {
	case report.Written:
		return "Wrote the vendored files and addons.lock. Review and commit them."
	case !v.check:
		return "Nothing to write."
	case report.Interrupted:
		return "An earlier run was interrupted. Complete it with: kubectl addons vendor"
	case report.Differs() && v.embedded:
		return "The embedded copies differ from their upstreams."
	case slices.ContainsFunc(risksOf(report), func(r risk) bool { return r.Rule == "removed-api" }):
		return "Differences found. An update would be refused for the removed API: choose another version, or mend it with `patches`."
	case report.Differs():
		return "Differences found; nothing was written. Mend them with: " + command
	case slices.ContainsFunc(report.Addons, func(a vendorer.AddonReport) bool { return len(a.Warnings) > 0 }):
		return "No drift that an update would mend, but see the warnings."
	case v.Update || v.Latest:
		return "No drift from upstream."
	}
	return "addons.yaml, addons.lock and the vendored files agree."
}

func printVendorText(out io.Writer, report *vendorer.Report, v vendorFlags) error {
	p, w := colors(out), bufio.NewWriter(out)
	if risks := risksOf(report); len(risks) > 0 {
		fmt.Fprintln(w, "Risk review")
		for _, r := range risks {
			label := fmt.Sprintf("%-6s", r.Severity)
			switch r.Severity {
			case vendorer.High:
				label = p.red(label)
			case vendorer.Medium:
				label = p.yellow(label)
			}
			fmt.Fprintf(w, "  %s  %s [%s]\n          %s\n", label, r.addon, r.Rule, oneLine(r.text()))
		}
		fmt.Fprintln(w)
	} else if hasChanges(report) {
		fmt.Fprint(w, "Risk review: no findings\n\n")
	}
	for _, addon := range report.Addons {
		if hasDetails(addon, v) {
			printAddonText(w, p, addon, v)
		}
	}
	if len(report.MissingAPIs) > 0 {
		fmt.Fprintln(w, missingAPIsHeading)
		for _, missing := range report.MissingAPIs {
			fmt.Fprintf(w, "  %s (%s)\n", oneLine(missing.API), strings.Join(missing.Addons, ", "))
		}
		fmt.Fprintf(w, "%s\n\n", missingAPIsAdvice)
	}
	if len(report.Addons) > 0 {
		if err := printTable(w, summaryRows(report)); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, verdict(report, v))
	return w.Flush()
}

func printAddonText(w io.Writer, p palette, addon vendorer.AddonReport, v vendorFlags) {
	fmt.Fprintln(w, addon.Addon)
	for _, d := range driftsToShow(addon, v) {
		fmt.Fprintf(w, "  %s %s\n", p.yellow(string(d.Kind)+":"), oneLine(d.Message))
	}
	for _, line := range changeLines(addon.Changes) {
		switch line[0] {
		case '+':
			line = p.green(line)
		case '-':
			line = p.red(line)
		}
		fmt.Fprintln(w, " ", line)
	}
	for _, u := range addon.Unpinned {
		fmt.Fprintln(w, "  not pinned:", oneLine(unpinnedText(u)))
	}
	fmt.Fprintln(w)
}
