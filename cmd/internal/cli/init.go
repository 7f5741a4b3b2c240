package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-addons/internal/setfile"
	"example.com/kubectl-addons/internal/suggest"
	"example.com/kubectl-addons/manifests"
)

const defaultCNI = "cilium"

func (a *app) initCommand() *cobra.Command {
	var cni, catalogFile string
	cmd := &cobra.Command{
		Use:   "init [ADDON...]",
		Short: "Start a workspace with addons from the catalog",
		Long: `Write addons.yaml in the current folder, or in --dir, with one CNI, the named
addons and what they need. Its JSON Schema goes beside it, for editors.
Nothing is fetched until you run "kubectl addons vendor".`,
		Example: `  # Cilium and two more addons
  kubectl addons init metallb cert-manager

  # For a cluster that has its own CNI
  kubectl addons init --cni-plugin none metrics-server`,
		RunE: func(_ *cobra.Command, names []string) error { return a.runInit(names, cni, catalogFile) },
	}
	cmd.Flags().StringVar(&cni, "cni-plugin", "", "The primary CNI, or none. Default: the one among the addons, else "+defaultCNI+".")
	cmd.Flags().StringVar(&catalogFile, "catalog-file", "", "A catalog of your own, as a path inside the workspace.")
	return cmd
}

func (a *app) runInit(names []string, cni, catalogFile string) error {
	draft, err := setfile.Start(cmp.Or(a.dir, "."), catalogFile)
	if err != nil {
		return err
	}
	cni, err = initialCNI(draft.Catalog, cni, names)
	if err != nil {
		return err
	}
	if cni != manifests.NoCNI {
		names = append([]string{manifests.TypeCNI + "/" + cni}, names...)
	}
	if err := draft.ChooseCNI(cni); err != nil {
		return err
	}
	additions, err := draft.Add(names...)
	if err != nil {
		return err
	}
	if err := draft.Save(); err != nil {
		return err
	}
	fmt.Fprintln(a.Out, "wrote", filepath.Join(a.dir, manifests.SetFile))
	a.printAdditions(draft.Set, slices.DeleteFunc(additions, func(x setfile.Addition) bool { return x.Present }))
	return nil
}

// initialCNI takes the flag, else the one CNI among the names, else the default.
func initialCNI(catalog manifests.Catalog, flag string, names []string) (string, error) {
	var choices, named []string
	for _, r := range catalog {
		if r.Type == manifests.TypeCNI {
			choices = append(choices, r.Name)
			if slices.Contains(names, r.Name) || slices.Contains(names, r.ID()) {
				named = append(named, r.Name)
			}
		}
	}
	if flag == "" && len(named) > 1 {
		return "", fmt.Errorf("%s are each a primary CNI: choose the one to install with --cni-plugin", strings.Join(named, " and "))
	}
	cni := cmp.Or(strings.TrimPrefix(flag, manifests.TypeCNI+"/"), append(named, defaultCNI)[0])
	choices = append(choices, manifests.NoCNI)
	if !slices.Contains(choices, cni) {
		return "", fmt.Errorf("--cni-plugin: %q is not a primary CNI%s; choose one of: %s", cni, suggest.Hint(cni, choices), strings.Join(choices, ", "))
	}
	return cni, nil
}
