package check

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/kubectl-addons/vendorer/internal/apis"
)

// freelyNamed are the built-in kinds whose names need not be DNS names.
var freelyNamed = []string{
	"APIService", "CSIDriver", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "ClusterTrustBundle", "Event",
	"IPAddress", "LeaseCandidate", "PodDisruptionBudget", "Role", "RoleBinding", "StorageVersion",
}

func (c *checker) identity(u *unstructured.Unstructured) {
	c.valid("metadata.namespace", c.id.Namespace, validation.IsDNS1123Label)
	rule := validation.IsDNS1123Subdomain
	switch kind := c.id.GroupKind().String(); {
	case c.crds[c.id.GroupKind()] != nil:
	case apis.GoType(u.GroupVersionKind()) == nil || slices.Contains(freelyNamed, c.id.Kind):
		// An unknown kind may be an aggregated server's, with rules of its own.
		rule = content.IsPathSegmentName
	case kind == "Service" && c.minor < 36:
		rule = validation.IsDNS1035Label
	case kind == "Service" || kind == "Namespace":
		rule = validation.IsDNS1123Label
	case kind == "CronJob.batch" && len(c.id.Name) > 52:
		c.fail("metadata.name", "must be no more than 52 characters")
	}
	c.valid("metadata.name", c.id.Name, rule)
}

// namedAfter checks the kinds whose name is two of their fields.
func (c *checker) namedAfter(first, second, fields string) {
	if want := first + "." + second; c.id.Name != want && !c.holdsVariable(want) {
		c.fail("metadata.name", "must be %q, after %s", want, fields)
	}
}

func (c *checker) metadata(metadata node) {
	c.labels(metadata.at("labels"))
	annotations, size := metadata.at("annotations"), 0
	for key := range annotations.fields {
		c.valid(annotations.path, strings.ToLower(key), validation.IsQualifiedName)
		size += len(key) + len(annotations.text(key))
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		c.fail(annotations.path, "%d bytes, and the limit is %d", size, apivalidation.TotalAnnotationSizeLimitB)
	}
}

func (c *checker) labels(labels node) {
	for key := range labels.fields {
		c.valid(labels.path, key, validation.IsQualifiedName)
		c.valid(labels.pathTo(key), labels.text(key), validation.IsValidLabelValue)
	}
}
