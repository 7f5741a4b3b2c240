package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/kubectl-addons/cmd/internal/export"
	"example.com/kubectl-addons/plugin"
)

func (a *app) handOverCommand() *cobra.Command {
	var f clusterFlags
	var request plugin.HandOverRequest
	cmd := &cobra.Command{
		Use:   "hand-over FILE",
		Short: "Leave installed addons to Flux, with no restart",
		Long: `Prepare a cluster for the output of "export flux" in FILE. Run it before Flux
gets that file. It has the server try what Flux will apply, and refuses if an
object would change. Then it takes the addons off the inventory, so that install
and uninstall leave them to Flux. It deletes none of their objects, and asks
first. Addons that are not in FILE stay with install.`,
		Example: `  kubectl addons export flux -e prod > clusters/prod/addons.yaml
  kubectl addons hand-over -e prod clusters/prod/addons.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file, which holds the output of `kubectl addons export flux`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(cmd, nil); err != nil {
				return err
			}
			w, err := a.workspaceOfOneEnvironment()
			if err != nil {
				return err
			}
			exported, err := readExport(args[0])
			if err != nil {
				return err
			}
			request.Addons, err = export.BuildAsFlux(w, exported)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if len(request.Addons) == 0 {
				return fmt.Errorf("%s holds no Flux Kustomization: write it with `kubectl addons export flux`", args[0])
			}
			f.tellHistoryOf(w)
			run := func(ctx context.Context, t *target) (*plugin.Result, error) {
				t.announce(w.Dir, w.Set)
				return plugin.HandOver(ctx, t.config, w, request, t.options)
			}
			return onClusters(a, cmd, &f, w, verb[plugin.Result]{run, printHandOver, summarizeResult})
		},
	}
	a.addEnvironmentFlag(cmd, "the only one")
	flags := cmd.Flags()
	flags.BoolVar(&request.AllowChanges, "allow-changes", false, "Go on although Flux will change objects, and may restart pods.")
	flags.StringVar(&f.dryRun, "dry-run", "none", "Check, and write nothing: server or none.")
	flags.Lookup("dry-run").NoOptDefVal = string(plugin.DryRunServer)
	flags.BoolVarP(&f.yes, "yes", "y", false, "Consent to whatever would be asked.")
	f.addInventoryFlag(cmd)
	f.fleet.add(cmd)
	addFormatFlag(cmd, &f.out)
	return cmd
}

func printHandOver(w io.Writer, r *plugin.Result) error {
	if r.DryRun != "" {
		return printResult(w, r)
	}
	rows := [][]string{{"ADDON", "VERSION", "RESULT", "UNCHANGED OBJECTS"}}
	last := "Now commit the export, and let Flux apply it."
	for _, a := range r.Addons {
		count := "-"
		if a.Outcome == plugin.HandedOver {
			count = strconv.Itoa(a.Unchanged)
		}
		rows = append(rows, []string{a.Addon, versionChange(a), string(a.Outcome), count})
	}
	if err := printTable(w, rows); err != nil {
		return err
	}
	for _, a := range r.Addons {
		if a.Error != "" {
			fmt.Fprintf(w, "\n%s failed:\n  %s\n", a.Addon, plain(a.Error))
			last = "Run this again before Flux gets the export."
		}
	}
	_, err := fmt.Fprintf(w, "\n%s\n", last)
	return err
}
