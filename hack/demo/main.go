// Command demo installs the embedded addons on a throwaway API server, with the plugin that it is given.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: demo PLUGIN")
	}
	// Ctrl-C must not skip the clean-up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := demo(ctx, os.Args[1])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func demo(ctx context.Context, plugin string) error {
	plugin, err := filepath.Abs(plugin)
	if err != nil {
		return err
	}
	// Outside any workspace, the plugin uses the embedded one.
	dir, err := os.MkdirTemp("", "addons-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("Starting a throwaway etcd and kube-apiserver. It has no nodes, so no pods run there.")
	cluster, err := testenv.Start()
	if err != nil {
		return err
	}
	defer cluster.Stop()
	const install = "install flannel coredns metrics-server local-path-provisioner --wait=false"
	for _, step := range []struct{ note, args string }{
		{"The addons that the program carries", "list"},
		{"Install them, with no network", install},
		{"Again: nothing is left to change", install},
		{"All is in place; nothing becomes ready without nodes", "status"},
	} {
		fmt.Printf("\n# %s\n$ kubectl addons %s\n", step.note, step.args)
		cmd := exec.CommandContext(ctx, plugin, strings.Fields(step.args)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "KUBECACHEDIR="+dir)
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	fmt.Println("\nRemoving the throwaway cluster. On a real one: make install && kubectl addons install")
	return nil
}
