package cli

import (
	"context"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/vendorer"
)

func (a *app) promoteCommand() *cobra.Command {
	var v vendorFlags
	cmd := &cobra.Command{
		Use:   "promote FROM TO [NAME...]",
		Short: "Give one environment exactly what another one runs",
		Long: `Give TO the versions, commits and image digests that are vendored for FROM,
rendered with TO's own values, and print TO's risk review. No tag is looked up
again. An image that only TO's values bring is named as untested.

It changes addons.yaml, the lock and the vendored files, and no cluster.
Exits 1 when --check finds a difference or --fail-on is met, and 2 on an error.`,
		Example: `  kubectl addons promote dev staging

  # What would prod get? As a report for a pull request
  kubectl addons promote staging prod --check -o markdown

  # Only one addon
  kubectl addons promote staging prod cert-manager`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || args[0] == "" || args[1] == "" {
				return fmt.Errorf("name two environments; the form is: %s", usage(cmd))
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) < 2 {
				return offer(a.environmentNames(prefix), args, prefix)
			}
			return completeAddons(a.setAddons)(cmd, args[2:], prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			v.from, v.Environment, v.Names = args[0], args[1], args[2:]
			return a.vendor(cmd.Context(), v)
		},
	}
	f := cmd.Flags()
	f.BoolVar(&v.check, "check", false, "Write nothing; exit 1 if TO would change.")
	f.StringSliceVar(&v.failOn, "fail-on", nil, "Exit 1 on a risk of this severity or above: low, medium or high.")
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(failOnChoices[:3], cobra.ShellCompDirectiveNoFileComp))
	a.addBuildFlags(cmd, &v)
	return cmd
}

func (a *app) promote(ctx context.Context, dir string, v vendorFlags) (*vendorer.Report, error) {
	opts := a.connect(v.Options)
	opts.Environment = ""
	if !v.check {
		return vendorer.Promote(ctx, dir, v.from, v.Environment, opts)
	}
	w, err := manifests.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	return vendorer.CheckPromotion(ctx, w, v.from, v.Environment, opts)
}

func promotionVerdict(report *vendorer.Report, v vendorFlags) string {
	switch {
	case report.Written:
		return fmt.Sprintf("Promoted %s to %s. Review and commit the changes, then run: kubectl addons install -e %[2]s", v.from, v.Environment)
	case report.Interrupted:
		return vendorVerdict(report, v)
	case hasRisk(report, "removed-api"):
		return "The promotion would be refused for the removed API: mend it with `patches`, or promote another version."
	case report.Differs():
		command := slices.Concat([]string{"kubectl", "addons", "promote", v.from, v.Environment}, v.Names)
		return fmt.Sprintf("%s would change; nothing was written. Promote with: %s", v.Environment, shellescape.QuoteCommand(command))
	case hasRisk(report, "untested"):
		return fmt.Sprintf("Nothing to promote, but %s's own settings give it what %s has not tested: see the risk review.", v.Environment, v.from)
	}
	return fmt.Sprintf("%s already has what %s has.", v.Environment, v.from)
}
