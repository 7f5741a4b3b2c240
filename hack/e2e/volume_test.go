//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

const database = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates:
    - metadata: {name: data, labels: {release: one}}
      spec: {storageClassName: e2e, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: BUSYBOX
          command: [sh, -c, "echo started >>/data/log; exec sleep 600"]
          readinessProbe: {exec: {command: [test, -s, /data/log]}, periodSeconds: 1}
          volumeMounts: [{name: data, mountPath: /data}]
`

func TestADatabaseKeepsItsVolumeUntilItIsPurged(t *testing.T) {
	w := newWorkspace(t)
	// Once released, this volume binds no second claim.
	w.write(map[string]string{"volume.yaml": `apiVersion: v1
kind: PersistentVolume
metadata: {name: database}
spec: {storageClassName: e2e, accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: /var/lib/e2e-database, type: DirectoryOrCreate}}
`})
	w.run("kubectl", "apply", "-f", "volume.yaml")
	wantStarts := func(want int) {
		t.Helper()
		if log := w.run("kubectl", "exec", "-n", "database", "db-0", "--", "cat", "/data/log"); strings.Count(log, "started") != want {
			t.Fatalf("the volume tells of other than %d starts:\n%s", want, log)
		}
	}
	const entry = "- {name: database, namespace: database, source: {manifests: [db.yaml]}}\n"
	w.vendor("database", entry, map[string]string{"db.yaml": database})
	w.addons(0, "install")

	w.vendor("database", entry, map[string]string{"db.yaml": strings.Replace(database, "release: one", "release: two", 1)})
	wantText(t, w.addons(2, "install"), "--recreate")
	w.addons(0, "install", "--recreate")
	wantStarts(1)

	wantText(t, w.addons(0, "uninstall", "database", "--yes"), "kept PersistentVolumeClaim database/data-db-0")
	w.run("kubectl", "wait", "--for=delete", "--timeout=1m", "-n", "database", "pod/db-0")
	w.addons(0, "install", "--timeout", "1m")
	wantStarts(2)

	wantText(t, w.addons(0, "uninstall", "database", "--purge", "--yes"), "PersistentVolumeClaim database/data-db-0")
	w.eventually("Released", "get", "pv/database")
}
