package main

import (
	"fmt"
	"os"
	"path/filepath"

	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/manifests"
)

// environments compares a cold vendoring of three environments with that of one. Which third of the addons differs matters, so it tries each.
func (b *bench) environments() error {
	alone, err := os.ReadFile(filepath.Join(b.reference, manifests.SetFile))
	if err != nil {
		return err
	}
	sets := []string{string(alone)}
	for first := range 3 {
		environments, err := upstream.ReferenceEnvironments(b.upstreams, first)
		if err != nil {
			return err
		}
		sets = append(sets, string(alone)+environments)
	}
	return b.withUpstreams(slowRoundTrip, func(web, registry string) error {
		results := make([]series, len(sets))
		for range b.runs {
			for i, set := range sets {
				dir, err := b.workspace(set)
				if err != nil {
					return err
				}
				b.server.Requests()
				s, err := b.measure(dir, b.mirrorEnv(web, registry), b.binary, "vendor")
				if err != nil {
					return err
				}
				s.Requests = len(b.server.Requests())
				results[i] = append(results[i], s)
			}
		}
		printHeader()
		for i, result := range results[1:] {
			printRow(fmt.Sprintf("Three environments, in which addons %d, %d, %d and %d differ", i+1, i+4, i+7, i+10), slowRoundTrip, 1.5, result, results[0])
		}
		return nil
	})
}
