package wording_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"example.com/kubectl-addons/internal/testkit/fakecloud"
	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/managed"
	"example.com/kubectl-addons/plugin/internal/managed/aks"
	"example.com/kubectl-addons/plugin/internal/managed/eks"
)

// The errors come from the SDKs themselves, so this fails when a new release rewords one.
func TestMissingCredentialsSayWhatToDo(t *testing.T) {
	kube := &rest.Config{Host: "https://cluster.test"}

	fakecloud.NewEKS(t, kube).Setenv(t)
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
	} {
		t.Setenv(name, "")
	}
	_, err := eks.Open(t.Context(), managed.Identity{Name: "prod", Region: "eu-west-1"}, kube)
	if err == nil || !strings.Contains(err.Error(), "log in to AWS") {
		t.Errorf("EKS: got %v", err)
	}

	fakecloud.NewAKS(t, kube).Setenv(t)
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	t.Setenv("AZURE_TENANT_ID", "")
	_, err = aks.Open(t.Context(), managed.Identity{Name: "prod"}, kube)
	if err == nil || !strings.Contains(err.Error(), "log in to Azure") {
		t.Errorf("AKS: got %v", err)
	}
}

func TestAKSWaitsOutAnOperationThatTheClusterDoesNotShow(t *testing.T) {
	kube := &rest.Config{Host: "https://cluster.test"}
	fake := fakecloud.NewAKS(t, kube)
	fake.Setenv(t)
	fake.Slow = 3
	fake.Before = func(*http.Request) { fake.Properties["provisioningState"] = "Succeeded" }
	client, err := aks.Open(t.Context(), managed.Identity{Name: "prod"}, kube)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"keda", "vpa"} {
		addon := managed.Addon{Name: name, Source: manifests.Source{AKS: &manifests.AKSSource{}}}
		if err := client.Apply(t.Context(), addon, managed.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.ContainsFunc(fake.Writes(), func(r fakecloud.Request) bool { return r.Status == http.StatusConflict }) {
		t.Error("no write met the first operation")
	}
}
