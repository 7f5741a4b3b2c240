package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"example.com/kubectl-addons/manifests"
)

// addEnvironmentFlag adds -e. without says what the verb does when it is not given.
func (a *app) addEnvironmentFlag(cmd *cobra.Command, without string) {
	a.addEnvironmentFlagWith(cmd, "One of the set's environments. Default: "+without+".")
}

func (a *app) addEnvironmentFlagWith(cmd *cobra.Command, usage string) {
	cmd.Flags().VarP((*environmentFlag)(&a.environment), "environment", "e", usage)
	_ = cmd.RegisterFlagCompletionFunc("environment", completeFrom(a.environmentNames))
}

// environmentFlag refuses what would silently reach an environment that was not meant, such as a script's unset variable.
type environmentFlag string

func (f *environmentFlag) String() string { return string(*f) }
func (f *environmentFlag) Type() string   { return "string" }

func (f *environmentFlag) Set(name string) error {
	switch {
	case name == "":
		return errors.New("it is empty; name an environment, or leave the flag out")
	case *f != "" && string(*f) != name:
		return errors.New("a run takes one environment; make a run for each")
	}
	*f = environmentFlag(name)
	return nil
}

func (a *app) environmentNames(string) []string {
	w, err := a.workspace()
	if err != nil {
		return nil
	}
	return w.Set.EnvironmentNames()
}

func (a *app) workspaceOfOneEnvironment() (*manifests.Workspace, error) {
	w, err := a.workspace()
	if err != nil {
		return nil, err
	}
	return a.oneEnvironment(w)
}

// oneEnvironment narrows a workspace for a verb that needs one environment, and has no cluster to ask.
func (a *app) oneEnvironment(w *manifests.Workspace) (*manifests.Workspace, error) {
	if names := w.Set.EnvironmentNames(); a.environment == "" && len(names) == 1 {
		return w.ForEnvironment(names[0])
	}
	return w.ForEnvironment(a.environment)
}
