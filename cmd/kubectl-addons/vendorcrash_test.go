//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// vendorRelease is many objects, so that writing them lasts long enough to be interrupted.
func vendorRelease(version, padding int) map[string]string {
	var objects strings.Builder
	for i := range 200 {
		fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%03d}, data: {v: v%d%s}}\n", i+20*version, version, strings.Repeat("x", padding))
	}
	return map[string]string{"app.yaml": objects.String(), "addons.yaml": vendorHeader + "- {name: app, source: {manifests: [app.yaml]}}"}
}

func TestVendorKilledWhileWriting(t *testing.T) {
	t.Parallel()
	calm := newUser(t)
	calm.write(vendorRelease(2, 0))
	calm.run(0, "vendor")
	// Each is killed as a file appears or goes: while staging, once sealed, and among the renames.
	for _, sign := range []string{".addons.pending", ".addons.pending/plan.json", "manifests/addon/app/configmap_default_c020.yaml", "manifests/addon/app/configmap_default_c220.yaml"} {
		u := newUser(t)
		u.write(vendorRelease(1, 0))
		u.run(0, "vendor")
		u.write(vendorRelease(2, 0))
		exists := func() bool { _, err := os.Stat(filepath.Join(u.dir, sign)); return err == nil }
		atFirst, cmd, ended := exists(), u.command("vendor"), make(chan error, 1)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		go func() { ended <- cmd.Wait() }()
		for len(ended) == 0 && exists() == atFirst {
		}
		_ = cmd.Process.Kill() // it may have won the race
		t.Logf("at %s: %v", sign, <-ended)
		u.run(0, "vendor")
		vendorWantFiles(u, vendorFiles(calm))
	}
}

func TestVendorOutOfSpace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(vendorRelease(1, 0))
	u.run(0, "vendor")
	u.write(vendorRelease(2, 100))
	before := vendorFiles(u)
	// A limit on file size fails a write as a full disk does. The objects fit, and the lock does not.
	cmd := u.command("vendor")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 8 && exec "$@"`, "sh"}, cmd.Args...)
	out, _ := cmd.CombinedOutput()
	wantText(t, string(out), "nothing was changed")
	if cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("exit %d", cmd.ProcessState.ExitCode())
	}
	vendorWantFiles(u, before)
	u.run(0, "vendor")
	u.run(0, "vendor", "--check")
}
