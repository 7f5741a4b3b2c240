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
	table.WriteString("## Addons\n\n")
	for i, row := range summaryRows(report, code) {
		for _, cell := range row {
			table.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		table.WriteString("|\n")
		if i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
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
		add(&risks, fmt.Sprintf("- **%s** %s (%s): %s\n", r.Severity, code(r.addon)+r.where, r.Rule, code(r.text())))
	}
	if risks.Len() == 0 && !omitted {
		risks.WriteString("No findings.\n")
	}
	for _, addon := range sectionsOf(report) {
		addon = addon.only(func(a vendorer.AddonReport) bool { return hasDetails(a, v) || len(a.Warnings) > 0 })
		if len(addon.reports) > 0 {
			add(&details, addonMarkdown(addon, v))
			add(&details, changesMarkdown(addon))
		}
	}
	if moves := movesOf(report, code); len(moves) > 0 {
		add(&details, fmt.Sprintf("\n## %s\n\n- %s\n\n%s\n", movesHeading, strings.Join(moves, "\n- "), movesAdvice))
	}
	add(&details, missingAPIsMarkdown(report))
	if omitted {
		details.WriteString("\nSome of this report is left out for length; `-o json` has all of it.\n")
	}
	_, err := fmt.Fprintf(out, "## Risk review\n\n%s\n%s%s\n%s\n", &risks, &table, &details, strings.ReplaceAll(verdict(report, v), "\n", "\n\n"))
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

func addonMarkdown(addon section, v vendorFlags) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s%s\n\n", code(addon.name), inParentheses(addon.environments))
	for _, d := range addon.drifts(v) {
		fmt.Fprintf(&b, "- **%s**: %s%s\n", d.item.Kind, code(d.item.Message), d.unlessIn(addon.environments))
	}
	for _, warning := range addon.warnings() {
		fmt.Fprintf(&b, "- warning: %s%s\n", code(warning.item), warning.unlessIn(addon.environments))
	}
	for _, u := range addon.unpinned() {
		fmt.Fprintf(&b, "- not pinned: %s%s\n", code(unpinnedText(u.item)), u.unlessIn(addon.environments))
	}
	return b.String()
}

// No line can close the fence: each starts with a sign or with four spaces.
func changesMarkdown(addon section) string {
	lines, objects := addon.changeLines()
	if objects == 0 {
		return ""
	}
	return fmt.Sprintf("\n<details><summary>Objects that differ: %d</summary>\n\n```diff\n%s\n```\n\n</details>\n", objects, strings.Join(lines, "\n"))
}
