package helmfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// sourceLine starts each state that `helmfile build` prints.
var sourceLine = regexp.MustCompile(`(?m)^---\n# +Source: (.*)\n`)

// build runs `helmfile build` for an environment. why says what it is needed for.
func (r *reader) build(environment, why string, flags ...string) ([]*state, error) {
	states, err := r.run("", "", slices.Concat([]string{"--file", r.file, "--environment", environment, "build"}, flags))
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%s can be read only with the helmfile program, since %s: install helmfile and helm, "+
			"or take the releases from a cluster with `kubectl addons import helm`", r.file, why)
	}
	return states, err
}

// buildText builds a helmfile of our own, which has one release.
func (r *reader) buildText(dir, text string) (*state, error) {
	states, err := r.run(dir, text, []string{"--file", "-", "--environment", defaultEnvironment, "build", "--embed-values"})
	if err != nil || len(states) != 1 || len(states[0].Releases) != 1 {
		return nil, cmp.Or(err, errors.New("`helmfile build` printed no release"))
	}
	return states[0], nil
}

func (r *reader) run(dir, input string, args []string) ([]*state, error) {
	cmd := exec.CommandContext(r.ctx, "helmfile", args...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(input), &stdout, &stderr
	// Even `build` runs the prepare hooks, and those of every environment would reach the current cluster.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+cmp.Or(r.Kubeconfig, os.DevNull), "HELMFILE_UPGRADE_NOTICE_DISABLED=1")
	if err := cmd.Run(); errors.As(err, new(*exec.ExitError)) {
		return nil, fmt.Errorf("`helmfile %s` failed: %s\nRun it for the whole message. It was given no cluster but that of --kubeconfig. To choose the environments, name each with -e",
			shellescape.QuoteCommand(args), complaint(stderr.String()))
	} else if err != nil {
		return nil, err
	}
	var states []*state
	texts := sourceLine.Split(stdout.String(), -1)
	for i, source := range sourceLine.FindAllStringSubmatch(stdout.String(), -1) {
		name := "what `helmfile build` printed for " + source[1]
		documents, err := parse(name, []byte(texts[i+1]))
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			s, err := decode(name, document)
			if err != nil {
				return nil, err
			}
			s.path = filepath.Clean(source[1])
			// For a folder of several files, that line has the current folder before a path that is absolute already.
			if own := s.Rest["filepath"].Value; filepath.IsAbs(own) {
				s.path = own
			}
			states = append(states, s)
		}
	}
	// helmfile evaluates the files of a folder side by side.
	slices.SortStableFunc(states, func(a, b *state) int { return strings.Compare(a.path, b.path) })
	return states, nil
}

var (
	errorLine   = regexp.MustCompile(`(?m)^(in |err: |Error: ).*(\n +line \d+: .*)?`)
	quotedValue = regexp.MustCompile("(!!\\w+|key:?) (`.*`|map\\[.*)")
)

// complaint returns helmfile's error alone. Around it, helmfile prints the file as it was rendered, secrets and all.
func complaint(stderr string) string {
	line := cmp.Or(errorLine.FindString(stderr), "it gave no reason")
	return quotedValue.ReplaceAllString(strings.Join(strings.Fields(line), " "), "$1")
}
