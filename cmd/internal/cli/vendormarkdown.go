package cli

import (
	"fmt"
	"io"
	"strings"

	"example.com/kubectl-addons/vendorer"
)

// maxMarkdown is the room for findings and details. GitHub refuses a pull request over 65,536 characters.
const maxMarkdown = 60_000

// code makes s a code span, in which no link, mention, emphasis or HTML takes effect.
func code(s string) string {
	s, ticks := oneLine(s), "`"
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

func printVendorMarkdown(out io.Writer, report *vendorer.Report, v vendorFlags) error {
	var risks, table, details strings.Builder
	table.WriteString("## Addons\n\n| Addon | Version | Objects | Images | Status |\n|---|---|---|---|---|\n")
	for _, a := range report.Addons {
		version, status := "", string(a.Status)
		if a.Version != "" {
			version = code(a.Version)
		}
		if a.Newer != "" {
			status += "; newer release: " + code(a.Newer)
		}
		cell := strings.NewReplacer("|", `\|`).Replace
		fmt.Fprintf(&table, "| %s | %s | %d | %d | %s |\n", cell(code(a.Addon)), cell(version), a.Objects, a.Images, cell(status))
	}
	room, omitted := maxMarkdown-table.Len(), false
	add := func(to *strings.Builder, text string) {
		if len(text) > room {
			omitted = true
			return
		}
		room -= len(text)
		to.WriteString(text)
	}
	for _, r := range risksOf(report) {
		add(&risks, fmt.Sprintf("- **%s** %s (%s): %s\n", r.Severity, code(r.addon), r.Rule, code(r.text())))
	}
	if risks.Len() == 0 && !omitted {
		risks.WriteString("No findings.\n")
	}
	for _, addon := range report.Addons {
		if hasDetails(addon, v) || len(addon.Warnings) > 0 {
			add(&details, addonMarkdown(addon, v))
			add(&details, changesMarkdown(addon))
		}
	}
	add(&details, missingAPIsMarkdown(report))
	if omitted {
		details.WriteString("\nSome of this report is left out for length; `-o json` has all of it.\n")
	}
	_, err := fmt.Fprintf(out, "## Risk review\n\n%s\n%s%s\n%s\n", &risks, &table, &details, verdict(report, v))
	return err
}

func missingAPIsMarkdown(report *vendorer.Report) string {
	if len(report.MissingAPIs) == 0 {
		return ""
	}
	var list strings.Builder
	for _, missing := range report.MissingAPIs {
		fmt.Fprintf(&list, "- %s (%s)\n", code(missing.API), code(strings.Join(missing.Addons, ", ")))
	}
	return fmt.Sprintf("\n## %s\n\n%s\n%s\n", missingAPIsHeading, &list, missingAPIsAdvice)
}

func addonMarkdown(addon vendorer.AddonReport, v vendorFlags) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n\n", code(addon.Addon))
	for _, d := range driftsToShow(addon, v) {
		fmt.Fprintf(&b, "- **%s**: %s\n", d.Kind, code(d.Message))
	}
	for _, warning := range addon.Warnings {
		fmt.Fprintf(&b, "- warning: %s\n", code(warning))
	}
	for _, u := range addon.Unpinned {
		fmt.Fprintf(&b, "- not pinned: %s\n", code(unpinnedText(u)))
	}
	return b.String()
}

// No line can close the fence: each starts with a sign or with four spaces.
func changesMarkdown(addon vendorer.AddonReport) string {
	if len(addon.Changes) == 0 {
		return ""
	}
	return fmt.Sprintf("\n<details><summary>Objects that differ: %d</summary>\n\n```diff\n%s\n```\n\n</details>\n",
		len(addon.Changes), strings.Join(changeLines(addon.Changes), "\n"))
}
