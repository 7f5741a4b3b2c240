package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ArgoCD returns an Application for each addon, in sync waves. Destination is a server's URL or a cluster's name.
func ArgoCD(r Request, project, destination string) (*Result, error) {
	units, notes, err := r.units()
	if err != nil {
		return nil, err
	}
	out := &Result{Notes: append(notes, "sync waves order these Applications only under a parent Application, "+
		"with a health check for argoproj.io/Application in argocd-cm; otherwise they retry side by side")}
	waves := map[*unit]int{}
	for _, u := range units {
		for _, before := range u.after {
			waves[u] = max(waves[u], waves[before]+1)
		}
		to := fields{"name": destination}
		options := []any{"ServerSideApply=true"}
		if strings.Contains(destination, "://") {
			to = fields{"server": destination}
		}
		// Argo CD creates one namespace per Application.
		if len(u.namespaces) > 0 {
			i := max(0, slices.Index(u.namespaces, u.Namespace))
			to["namespace"] = u.namespaces[i]
			options = append(options, "CreateNamespace=true")
			others := slices.Delete(u.namespaces, i, i+1)
			if len(others) > 0 {
				out.Notes = append(out.Notes, fmt.Sprintf("%s: Argo CD creates only the namespace %s; create %s yourself", u.ID(), to["namespace"], strings.Join(others, ", ")))
			}
		}
		annotations := map[string]string{"argocd.argoproj.io/sync-wave": strconv.Itoa(waves[u])}
		out.Objects = append(out.Objects, newObject("argoproj.io/v1alpha1", "Application", r.Namespace, u.name, annotations, fields{
			"project": project, "destination": to,
			"source": fields{
				"repoURL": r.Repo, "targetRevision": cmp.Or(r.Revision, "HEAD"), "path": u.path,
				"kustomize": fields{"patches": u.patchesKeeping("argocd.argoproj.io/sync-options", "Prune=false,Delete=false")},
			},
			"syncPolicy": fields{
				"automated": fields{"prune": true, "selfHeal": true}, "syncOptions": options,
				"retry": fields{"limit": int64(20), "backoff": fields{"duration": "10s", "factor": int64(2), "maxDuration": "3m"}},
			},
		}))
		out.Notes = append(out.Notes, u.jobNotes("Argo CD runs install and upgrade hooks alike, at every sync")...)
	}
	return out, nil
}
