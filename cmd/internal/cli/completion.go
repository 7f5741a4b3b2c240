package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
)

func (a *app) completionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "completion VERB",
		Short: "Set up tab completion",
		Long: `Complete verbs, flags, addon names and contexts. "install" is for use through
kubectl. The other verbs print a script for running kubectl-addons directly.`,
		Example: "  kubectl addons completion install",
		RunE:    unknownVerb,
	}
	cmd.AddCommand(a.completionInstallCommand())
	for shell, generate := range map[string]func(*cobra.Command, io.Writer) error{
		"bash":       func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"fish":       func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) },
		"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
		"zsh":        (*cobra.Command).GenZshCompletion,
	} {
		cmd.AddCommand(&cobra.Command{
			Use:               shell,
			Short:             "Print the " + shell + " script that completes kubectl-addons",
			Example:           "  kubectl addons completion " + shell,
			Args:              takes(0),
			ValidArgsFunction: cobra.NoFileCompletions,
			RunE:              func(cmd *cobra.Command, _ []string) error { return generate(cmd.Root(), a.Out) },
		})
	}
	return cmd
}

func (a *app) completionInstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install [FOLDER]",
		Short: "Let kubectl's own completion reach this plugin",
		Long: `Write kubectl_complete-addons, the program that kubectl 1.26 and later asks to
complete "kubectl addons". It goes beside kubectl-addons on PATH, or in FOLDER.
kubectl's own completion must be on: see "kubectl completion --help".`,
		Example: `  kubectl addons completion install
  kubectl addons completion install ~/bin`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.installCompleter(args[0])
			}
			// Not os.Executable: under krew, that is a folder of one version, and is not on PATH.
			plugin, err := exec.LookPath("kubectl-addons")
			if err != nil {
				return errors.New("kubectl-addons is not on PATH; put it there, or name a folder that is")
			}
			return a.installCompleter(filepath.Dir(plugin))
		},
	}
}

func (a *app) installCompleter(folder string) error {
	name, script := "kubectl_complete-addons", "#!/bin/sh\nexec kubectl-addons __complete \"$@\"\n"
	if runtime.GOOS == "windows" {
		name, script = name+".cmd", "@kubectl-addons __complete %*\r\n"
	}
	path := filepath.Join(folder, name)
	switch existing, err := os.ReadFile(path); {
	case err == nil && string(existing) != script:
		return fmt.Errorf("%s exists and holds something else; remove it first", path)
	case errors.Is(err, fs.ErrNotExist):
		if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
			return fmt.Errorf("%w; name a folder on PATH that you can write to", err)
		}
	case err != nil:
		return err
	}
	fmt.Fprintln(a.Out, "installed", path)
	if _, err := exec.LookPath(name); err != nil {
		a.warn(folder + " is not on PATH, so kubectl will not find it")
	}
	return nil
}
