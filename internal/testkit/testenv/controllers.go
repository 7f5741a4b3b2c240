package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// ControllerManager is the program that StartControllers needs.
const ControllerManager = "kube-controller-manager"

// controllers are those that create or delete for workloads, claims and Namespaces. With no nodes, no pod ever starts.
const controllers = "garbagecollector,namespace,serviceaccount,deployment,replicaset,statefulset,daemonset,job,pvc-protection,pv-protection"

// StartControllers runs a controller manager, which Stop ends too.
func (c *Cluster) StartControllers() error {
	program, err := Program(ControllerManager)
	if err != nil {
		return err
	}
	c.manager = exec.Command(program, "--kubeconfig", c.Kubeconfig, "--controllers", controllers,
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500")
	if err := c.manager.Start(); err != nil {
		return err
	}
	accounts := corev1.NewForConfigOrDie(c.Config).ServiceAccounts(metav1.NamespaceSystem)
	err = wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := accounts.Get(ctx, "default", metav1.GetOptions{})
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("%s did not come up: %w", ControllerManager, err)
	}
	return nil
}

func (c *Cluster) stopControllers() {
	if c.manager != nil && c.manager.Process != nil {
		_ = c.manager.Process.Kill()
		_ = c.manager.Wait()
	}
}
