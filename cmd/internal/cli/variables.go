package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"example.com/kubectl-addons/internal/variables"
	"example.com/kubectl-addons/manifests"
)

// variableFlags are the ways to give a declared variable its value.
type variableFlags struct {
	set     []string
	files   []string
	fromEnv bool
	// read reads the files once for all contexts, since a pipe cannot be read again. It is nil for a verb without the flags.
	read func() ([]valuesFile, error)
}

func addVariableFlags(cmd *cobra.Command, f *variableFlags) {
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "Give a declared variable a value, as NAME=VALUE. Repeatable.")
	cmd.Flags().StringArrayVar(&f.files, "values", nil, "Read variables from a YAML file of NAME: VALUE pairs, or with - from standard input. Repeatable.")
	cmd.Flags().BoolVar(&f.fromEnv, "from-env", false, "Read declared variables from the environment.")
	f.read = sync.OnceValues(func() ([]valuesFile, error) { return readValuesFiles(f.files, cmd.InOrStdin()) })
}

func (f *variableFlags) readsStdin() bool { return slices.Contains(f.files, "-") }

// values is given for a verb that reads no cluster, where there is nothing to force a value against.
func (f *variableFlags) values(w *manifests.Workspace, context string) (map[string]string, error) {
	given, err := f.given(w, context)
	values, _ := variables.CutForce(w.Set.Addons, given)
	return values, err
}

// given returns what was given for a kubeconfig context: --set over files over the environment.
func (f *variableFlags) given(w *manifests.Workspace, context string) (map[string]string, error) {
	values := map[string]string{}
	declaring := variables.Declaring(w)
	for _, a := range declaring {
		for name := range a.Variables {
			if v, ok := os.LookupEnv(name); ok && f.fromEnv {
				values[name] = v
			}
		}
	}
	if len(f.files) > 0 {
		fromFiles, err := f.fromFiles(context)
		if err != nil {
			return nil, err
		}
		maps.Copy(values, fromFiles)
	}
	for i, pair := range f.set {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			// By position, since the text may be a secret.
			return nil, fmt.Errorf("--set number %d is not NAME=VALUE", i+1)
		}
		values[name] = value
	}
	return values, variables.CheckNames(declaring, values)
}

func (f *variableFlags) fromFiles(context string) (map[string]string, error) {
	files, err := f.read()
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, file := range files {
		more, err := variables.ForContext(file.name, file.data, context)
		if err != nil {
			return nil, err
		}
		maps.Copy(values, more)
	}
	return values, nil
}
