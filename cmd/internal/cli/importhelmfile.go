package cli

import (
	"github.com/spf13/cobra"

	"example.com/kubectl-addons/cmd/internal/helmrepos"
	"example.com/kubectl-addons/cmd/internal/importer/helmfile"
)

func (a *app) importHelmfileCommand() *cobra.Command {
	var flags importFlags
	var environments []string
	cmd := &cobra.Command{
		Use:   "helmfile FILE",
		Short: "Write addons.yaml from a helmfile",
		Long: `Import a helmfile's releases with their repositories, values, needs and
environments. A plain helmfile is read directly. One with templates goes through
"helmfile build", which runs its templates and prepare hooks; those get no
cluster unless you pass --kubeconfig. --namespace is for releases that have none.`,
		Example: `  kubectl addons import helmfile helmfile.yaml --secrets-dir ../secrets

  # Only two of its environments, into a new folder
  kubectl addons import helmfile helmfile.yaml.gotmpl -e dev -e prod --dir platform`,
		Args: takes(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			repositories, err := helmrepos.Read()
			if err != nil {
				return err
			}
			options := helmfile.Options{
				Environments: environments, Namespace: *a.kube.Namespace, Kubeconfig: *a.kube.KubeConfig,
				Repositories: map[string]string{}, ReadSecrets: flags.secretsDir != "",
			}
			for _, r := range repositories {
				options.Repositories[r.Name] = r.URL
			}
			in, err := helmfile.Read(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			return a.runImport(in, flags)
		},
	}
	cmd.Flags().StringArrayVarP(&environments, "environment", "e", nil, "Import only the helmfile's environment of this `NAME`. Repeatable. Default: all of them.")
	addImportFlags(cmd, &flags)
	return cmd
}
