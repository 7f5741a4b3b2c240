package upstream

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Row is a line of one of the tables beside the upstream trees, by column name.
type Row map[string]string

// ReadTable reads index.tsv, reference-set.tsv or digests.tsv from the folder of upstream trees.
func ReadTable(upstreams, name string) ([]Row, error) {
	data, err := os.ReadFile(filepath.Join(upstreams, name))
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimRight(string(data), "\n"), "\n")
	columns := strings.Split(lines[0], "\t")
	var rows []Row
	for _, line := range lines[1:] {
		row := Row{}
		for i, cell := range strings.SplitN(line, "\t", len(columns)) {
			row[columns[i]] = cell
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// PublishTree publishes upstreams/OWNER/REPO/REF as that tag of github.com/OWNER/REPO.
func (s *Server) PublishTree(upstreams, repo, ref string) error {
	_, err := s.Publish(repo, Commit{Files: os.DirFS(filepath.Join(upstreams, repo, ref)), Tag: ref})
	return err
}

// ServeReferenceSet publishes the addons of reference-set.tsv, turns on InventImages, and returns their addons.yaml.
func (s *Server) ServeReferenceSet(upstreams string) (string, error) {
	rows, err := ReadTable(upstreams, "reference-set.tsv")
	if err != nil {
		return "", err
	}
	s.InventImages()
	set := "apiVersion: kubectl-addons/v1\nkind: AddonSet\nname: reference\nkubernetesVersion: \"1.34\"\naddons:\n"
	for _, row := range rows {
		if err := s.PublishTree(upstreams, row["repo"], row["ref"]); err != nil {
			return "", err
		}
		url := fmt.Sprintf("%q", "https://github.com/"+row["repo"]+"//"+row["path"]+"?ref="+row["ref"])
		source := map[string]string{"kustomize": "kustomize: " + url, "yaml": "manifests: [" + url + "]", "helm": "helm:\n        chart: " + url}[row["kind"]]
		if row["name"] == "cert-manager" {
			source += "\n        values: {crds: {enabled: true}, startupapicheck: {enabled: false}}"
		}
		set += fmt.Sprintf("  - name: %s\n    type: %s\n    namespace: %s\n    source:\n      %s\n", row["name"], row["type"], row["namespace"], source)
	}
	return set, nil
}

// ReferenceEnvironments returns three environments for the reference set. Every third addon, from the one
// at first, has other objects in each of them: by its values if it is a chart, and else by a patch.
func ReferenceEnvironments(upstreams string, first int) (string, error) {
	rows, err := ReadTable(upstreams, "reference-set.tsv")
	if err != nil {
		return "", err
	}
	text := "environments:\n"
	for _, name := range []string{"dev", "staging", "prod"} {
		text += "  - name: " + name + "\n    addons:\n"
		for i := first; i < len(rows); i += 3 {
			kind := "Deployment|DaemonSet"
			if rows[i]["name"] == "gateway-api" {
				kind = "CustomResourceDefinition" // it has nothing else
			}
			change := fmt.Sprintf(`patches: [{target: {kind: %q}, patch: "{kind: any, metadata: {name: any, annotations: {stage: %s}}}"}]`, kind, name)
			if rows[i]["kind"] == "helm" {
				change = "source: {helm: {values: {podAnnotations: {stage: " + name + "}}}}"
			}
			text += fmt.Sprintf("      - {name: %s, %s}\n", rows[i]["name"], change)
		}
	}
	return text, nil
}
