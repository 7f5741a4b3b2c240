package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/kubectl/pkg/util/templates"
	"k8s.io/kubectl/pkg/util/term"

	"example.com/kubectl-addons/internal/suggest"
)

const helpWidth = 80

// addHelp gives the finished tree of verbs kubectl's manner of help and of usage errors.
func addHelp(root *cobra.Command, groups templates.CommandGroups) {
	root.Long = `Vendor cluster addons into your repository, with every image pinned by digest,
and install exactly those bytes: offline, in order, with one CNI.`
	root.Example = `  # Install what a new cluster lacks, from the copies in this binary
  kubectl addons install

  # Keep your own set in git
  kubectl addons init --cni-plugin cilium metallb cert-manager
  kubectl addons vendor
  kubectl addons install`
	root.SetHelpCommand(helpCommand())
	// kubectl's other flags would bury a verb's own.
	templates.ActsAsRootCommand(root, []string{"help"}, groups...).ExposeFlags(root, "dir")
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { printHelp(cmd.OutOrStdout(), cmd) })
	root.SetFlagErrorFunc(flagError)
	elsewhere := map[string][]string{
		"install": {"apply", "upgrade", "enable"}, "uninstall": {"delete", "disable"}, "vendor": {"update", "fetch"}, "list": {"get", "search"},
	}
	for _, verb := range root.Commands() {
		verb.SuggestFor = append(verb.SuggestFor, elsewhere[verb.Name()]...)
	}
}

func printHelp(w io.Writer, cmd *cobra.Command) {
	cmd.DisableFlagsInUseLine = true
	// LongDesc starts every paragraph but the first with a space.
	about := strings.ReplaceAll(templates.LongDesc(cmp.Or(cmd.Long, cmd.Short)), "\n\n ", "\n\n")
	// One line of kubectl's template names the program's file, where the others name the command.
	sections := strings.ReplaceAll(cmd.UsageString(), `Use "kubectl-addons `, `Use "kubectl addons `)
	printWrapped(w, about+sections)
}

// printWrapped fits help to the terminal as kubectl does, and to helpWidth where kubectl would not wrap at all.
func printWrapped(w io.Writer, text string) {
	width, _ := term.GetWordWrapperLimit() // 0 without a terminal
	width = cmp.Or(width, helpWidth)
	const tab = "        "
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		line = strings.TrimRight(line, " ")
		flagUsage, isFlagUsage := strings.CutPrefix(line, "\t")
		if isFlagUsage {
			wrapped := wordwrap.WrapString(flagUsage, width-uint(len(tab)))
			fmt.Fprintln(w, tab+strings.ReplaceAll(wrapped, "\n", "\n"+tab))
		} else {
			fmt.Fprintln(w, wordwrap.WrapString(line, width))
		}
	}
}

func usage(cmd *cobra.Command) string {
	_, arguments, _ := strings.Cut(cmd.Use, " ")
	return strings.TrimSpace(cmd.CommandPath()+" "+arguments) + " [options]"
}

func optionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "options",
		Short:   "List the flags that every verb takes",
		Example: "  kubectl addons options",
		Args:    takes(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	templates.UseOptionsTemplates(cmd)
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) { printWrapped(cmd.OutOrStdout(), cmd.UsageString()) })
	return cmd
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [VERB]",
		Short:   "Explain a verb",
		Example: "  kubectl addons help install",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			parent, _, _ := cmd.Root().Find(args)
			return offer(verbNames(parent), nil, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			verb, _, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			return verb.Help()
		},
	}
}

func verbNames(parent *cobra.Command) []string {
	var names []string
	for _, verb := range parent.Commands() {
		if !verb.Hidden {
			names = append(names, verb.Name())
		}
	}
	return names
}

// unknownVerb runs a verb that only has verbs below it. Cobra would answer a typo with help and success.
func unknownVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	verbs := verbNames(cmd)
	return fmt.Errorf("`%s` has no verb %q%s; choose one of: %s", cmd.CommandPath(), args[0], suggest.Hint(args[0], verbs), strings.Join(verbs, ", "))
}

// takes demands n arguments, and shows which.
func takes(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("wrong number of arguments; the form is: %s", usage(cmd))
		}
		return nil
	}
}

func flagError(cmd *cobra.Command, err error) error {
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		hint = suggest.Hint("--"+unknown.GetSpecifiedName(), names)
	}
	return fmt.Errorf("%w%s\nSee `%s --help`", err, hint, cmd.CommandPath())
}
