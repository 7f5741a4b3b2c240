package review

import (
	"slices"
	"strings"
	"testing"
)

func TestClaimsAtStake(t *testing.T) {
	set := func(spec string) string {
		return doc("apps/v1", "StatefulSet", "db, namespace: x", "spec: {volumeClaimTemplates: [{metadata: {name: data}}], "+spec+"}")
	}
	owned := func(kind, name, ownerKind, owner string) string {
		return doc("v1", kind, name+", namespace: x, ownerReferences: [{apiVersion: v1, kind: "+ownerKind+", name: "+owner+"}]", "")
	}
	const deleted, scaled = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"
	claim := owned("PersistentVolumeClaim", "c", "ConfigMap", "owner")
	owner := doc("v1", "ConfigMap", "owner, namespace: x", "")
	chain := claim + owned("ConfigMap", "owner", "Namespace", "top")
	crd := doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "dbs.a.test", "spec: {group: a.test, names: {kind: DB}}")
	custom := doc("a.test/v1", "DB", "db, namespace: x", "") +
		doc("v1", "PersistentVolumeClaim", "c, namespace: x, ownerReferences: [{apiVersion: a.test/v1, kind: DB, name: db}]", "")
	for name, c := range map[string]struct{ before, after, want string }{
		"dropped":              {set(deleted), "", "high claim-owner StatefulSet x/db: it is no longer shipped, and deleting it puts data at risk: it owns the claims data-db-*"},
		"recreated":            {set(deleted), set("serviceName: b"), "high claim-owner StatefulSet x/db: it must be deleted and created again"},
		"turns to Delete":      {set(""), set(deleted), "high claim-retention StatefulSet x/db: whenDeleted is now Delete"},
		"turns when scaled":    {set(""), set(scaled), "high claim-retention StatefulSet x/db: whenScaled is now Delete"},
		"scaled down":          {set("replicas: 3, " + scaled), set(scaled), "high claim-retention StatefulSet x/db: replicas go from 3 to 1"},
		"a claim's owner":      {claim + owner, claim, "high claim-owner ConfigMap x/owner: it is no longer shipped, and deleting it puts data at risk: it owns PersistentVolumeClaim x/c"},
		"an owner's owner":     {chain + doc("v1", "Namespace", "top", ""), chain, "high claim-owner Namespace top:"},
		"dropped, but retains": {set(scaled), "", "medium claim-left StatefulSet x/db: it is no longer shipped: the claims data-db-* stay"},
		"renamed":              {set(""), strings.Replace(set(""), "db,", "other,", 1), "medium claim-left StatefulSet x/db:"},
		"a claim":              {claim + owner, owner, "medium claim-left PersistentVolumeClaim x/c:"},
		"its Namespace":        {set("") + doc("v1", "Namespace", "x", ""), set(""), "high claim-owner Namespace x:"},
		"another Namespace":    {set("") + doc("v1", "Namespace", "z", ""), set(""), ""},
		"its owner's CRD":      {custom + crd, custom, "high claim-owner CustomResourceDefinition dbs.a.test:"},
		"updated in place":     {set(deleted), set("replicas: 3, " + deleted), ""},
		"new":                  {"", set(deleted), ""},
		"no claims":            {doc("apps/v1", "StatefulSet", "db", "spec: {"+deleted+"}"), "", ""},
		"another namespace":    {claim + doc("v1", "ConfigMap", "owner, namespace: z", ""), claim, ""},
		"owns only itself":     {owned("ConfigMap", "owner", "ConfigMap", "owner"), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var want []string
			if c.want != "" {
				want = append(want, c.want)
			}
			others := wantFindings(t, compareYAML(t, c.before, c.after), want)
			if slices.ContainsFunc(others, func(f Finding) bool { return strings.HasPrefix(f.Rule, "claim-") }) {
				t.Errorf("unexpected: %v", others)
			}
		})
	}
}
