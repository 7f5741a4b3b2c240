package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/kubectl/pkg/cmd/diff"
	"k8s.io/utils/exec"

	"example.com/kubectl-addons/plugin"
)

// runExternalDiff hands the program two folders, as kubectl does.
func (a *app) runExternalDiff(ctx context.Context, w io.Writer, program []string, objects []plugin.ObjectResult) error {
	differ, err := diff.NewDiffer("LIVE", "MERGED")
	if err != nil {
		return err
	}
	defer differ.TearDown()
	for i, o := range objects {
		name := diffName(o)
		if len(name) > 200 {
			name = fmt.Sprintf("%.190s-%d", name, i)
		}
		if err := os.WriteFile(filepath.Join(differ.From.Dir.Name, name), []byte(o.Before), 0o600); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(differ.To.Dir.Name, name), []byte(o.After), 0o600); err != nil {
			return err
		}
	}
	err = differ.Run(&diff.DiffProgram{
		Exec:      wholeCommand{Interface: exec.New(), ctx: ctx, words: program, in: a.In},
		IOStreams: genericiooptions.IOStreams{Out: w, ErrOut: a.ErrOut},
	})
	// diff programs exit 1 for a difference.
	if exit, ok := errors.AsType[exec.ExitError](err); ok && exit.ExitStatus() == 1 {
		return nil
	}
	if err != nil {
		return fmt.Errorf("KUBECTL_EXTERNAL_DIFF (%s): %w", program[0], err)
	}
	return nil
}

// wholeCommand runs the program as it was written. kubectl drops any word with a dot or a slash, and
// puts the rest after the folders, which breaks `git diff --no-index` and `python3 compare.py`.
type wholeCommand struct {
	exec.Interface
	ctx   context.Context
	words []string
	in    io.Reader
}

func (c wholeCommand) Command(_ string, args ...string) exec.Cmd {
	folders := args[:2]
	cmd := c.CommandContext(c.ctx, c.words[0], slices.Concat(c.words[1:], folders)...)
	cmd.SetStdin(c.in)
	return cmd
}
