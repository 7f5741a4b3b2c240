package cli

import (
	"github.com/spf13/cobra"

	"example.com/kubectl-addons/manifests"
)

// addEnvironmentFlag adds -e. without says what the verb does when it is not given.
func (a *app) addEnvironmentFlag(cmd *cobra.Command, without string) {
	cmd.Flags().StringVarP(&a.environment, "environment", "e", "", "One of the set's environments. Default: "+without+".")
	_ = cmd.RegisterFlagCompletionFunc("environment", completeFrom(a.environmentNames))
}

func (a *app) environmentNames(string) []string {
	w, err := a.workspace()
	if err != nil {
		return nil
	}
	return w.Set.EnvironmentNames()
}

// oneEnvironment narrows a workspace for a verb that needs one environment, and has no cluster to ask.
func (a *app) oneEnvironment(w *manifests.Workspace) (*manifests.Workspace, error) {
	if names := w.Set.EnvironmentNames(); a.environment == "" && len(names) == 1 {
		return w.ForEnvironment(names[0])
	}
	return w.ForEnvironment(a.environment)
}
