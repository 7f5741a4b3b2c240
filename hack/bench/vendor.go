package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/manifests"
)

func (b *bench) vendoring() error {
	printHeader()
	for _, roundTrip := range []time.Duration{0, slowRoundTrip} {
		err := b.withUpstreams(roundTrip, func(web, registry string) error { return b.compareVendoring(roundTrip, web, registry) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) withUpstreams(roundTrip time.Duration, f func(web, registry string) error) error {
	web, err := delayed(b.server.Web, roundTrip)
	if err != nil {
		return err
	}
	defer web.Close()
	registry, err := delayed(b.server.Registry, roundTrip)
	if err != nil {
		return err
	}
	defer registry.Close()
	return f(web.Addr().String(), registry.Addr().String())
}

func (b *bench) compareVendoring(roundTrip time.Duration, web, registry string) error {
	script, err := b.script(web, registry)
	if err != nil {
		return err
	}
	set, err := os.ReadFile(filepath.Join(b.reference, manifests.SetFile))
	if err != nil {
		return err
	}
	commands := [][]string{{"sh", "-ec", script}, {b.binary, "vendor"}, {b.binary, "vendor", "--update"}, {b.binary, "vendor", "--check"}}
	results := make([]series, len(commands))
	for range b.runs {
		dir, err := b.workspace(string(set))
		if err != nil {
			return err
		}
		for i, command := range commands {
			b.server.Requests()
			s, err := b.measure(dir, b.mirrorEnv(web, registry), command...)
			if err != nil {
				return err
			}
			s.Requests = len(b.server.Requests())
			results[i] = append(results[i], s)
		}
	}
	printRow("`vendor`, cold cache", roundTrip, 0.35, results[1], results[0])
	printRow("`vendor --update`, no change", roundTrip, 0.08, results[2], results[0])
	printRow("`vendor --check`", roundTrip, 0.03, results[3], results[0])
	return nil
}

// script is what people write by hand. It is spared the search for images: it gets their names from our lock.
func (b *bench) script(web, registry string) (string, error) {
	rows, err := upstream.ReadTable(b.upstreams, "reference-set.tsv")
	if err != nil {
		return "", err
	}
	w, err := manifests.OpenDir(b.reference)
	if err != nil {
		return "", err
	}
	rules, err := mirror.Parse(b.mirrors(web, registry))
	if err != nil {
		return "", err
	}
	lines := []string{"mkdir script; cd script"}
	for _, row := range rows {
		name, path := row["name"], row["name"]+"/"+row["path"]
		render := map[string]string{
			"kustomize": "kustomize build " + path,
			"yaml":      "cat " + path,
			"helm":      fmt.Sprintf("helm template %s %s -n %s --include-crds --kube-version 1.34.0", name, path, row["namespace"]),
		}[row["kind"]]
		if name == "cert-manager" {
			render += " --set crds.enabled=true,startupapicheck.enabled=false"
		}
		lines = append(lines, fmt.Sprintf("git clone -q --depth 1 -b %s %s %s", row["ref"], rules.URL("https://github.com/"+row["repo"]), name), render+" >"+name+".yaml")
		for _, image := range w.Lock.Find(row["type"] + "/" + name).Images {
			lines = append(lines, "crane digest "+rules.Image(image.Name))
		}
	}
	return strings.Join(lines, "\n"), nil
}
