package eks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"example.com/kubectl-addons/internal/suggest"
	"example.com/kubectl-addons/plugin/internal/managed"
)

// Catalog implements managed.Client.
func (c *Client) Catalog(ctx context.Context) ([]managed.Offer, error) {
	return offers(ctx, c.api, nil, aws.ToString(c.cluster.Version))
}

// offers lists the named addon, or with nil all, for one Kubernetes version.
func offers(ctx context.Context, api *eks.Client, name *string, kubernetes string) ([]managed.Offer, error) {
	var list []managed.Offer
	pages := eks.NewDescribeAddonVersionsPaginator(api, &eks.DescribeAddonVersionsInput{AddonName: name, KubernetesVersion: &kubernetes})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing EKS's addons: %w", explain(err))
		}
		for _, info := range page.Addons {
			list = addOffer(list, info, kubernetes)
		}
	}
	for _, o := range list {
		slices.SortStableFunc(o.Versions, func(a, b string) int { return compareVersions(b, a) })
	}
	slices.SortFunc(list, func(a, b managed.Offer) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list, func(o managed.Offer) bool { return len(o.Versions) == 0 }), nil
}

func addOffer(list []managed.Offer, info types.AddonInfo, kubernetes string) []managed.Offer {
	name := aws.ToString(info.AddonName)
	i := slices.IndexFunc(list, func(o managed.Offer) bool { return o.Name == name })
	if i < 0 {
		about := fmt.Sprintf("%s addon by %s", cmp.Or(aws.ToString(info.Type), "An"), cmp.Or(aws.ToString(info.Publisher), "eks"))
		i = len(list)
		list = append(list, managed.Offer{Name: name, Description: about, CNI: name == vpcCNI})
	}
	for _, v := range info.AddonVersions {
		// One version can be the default for one Kubernetes version and not for the next.
		j := slices.IndexFunc(v.Compatibilities, func(c types.Compatibility) bool { return aws.ToString(c.ClusterVersion) == kubernetes })
		if j < 0 {
			continue
		}
		list[i].Versions = append(list[i].Versions, aws.ToString(v.AddonVersion))
		if v.Compatibilities[j].DefaultVersion {
			list[i].Default = aws.ToString(v.AddonVersion)
		}
	}
	return list
}

func findOffer(ctx context.Context, api *eks.Client, name, kubernetes string) (managed.Offer, error) {
	list, err := offers(ctx, api, &name, kubernetes)
	if err == nil && len(list) == 0 {
		list, err = offers(ctx, api, nil, kubernetes) // only to suggest a name
	}
	if err != nil {
		return managed.Offer{}, err
	}
	var names []string
	for _, o := range list {
		if o.Name == name {
			return o, nil
		}
		names = append(names, o.Name)
	}
	return managed.Offer{}, fmt.Errorf("EKS has no addon %q%s for Kubernetes %s; see `kubectl addons list --catalog`", name, suggest.Hint(name, names), kubernetes)
}

// compareVersions calls versions equal when it cannot read one.
func compareVersions(a, b string) int {
	x, errA := semver.NewVersion(a)
	y, errB := semver.NewVersion(b)
	if errA != nil || errB != nil {
		return 0
	}
	return x.Compare(y)
}

// Pin turns a version, a range or "" (EKS's default) into one version. An exact one needs no request.
func Pin(ctx context.Context, id managed.Identity, name, version, kubernetes string) (string, error) {
	if v, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err == nil && v.Prerelease() != "" {
		return "v" + v.String(), nil
	}
	within, err := semver.NewConstraint(cmp.Or(version, "*"))
	if err != nil {
		return "", fmt.Errorf("version %q is neither an EKS version, such as v1.19.0-eksbuild.1, nor a semver range", version)
	}
	k, err := semver.NewVersion(kubernetes)
	if err != nil {
		return "", fmt.Errorf("kubernetesVersion %q: %w", kubernetes, err)
	}
	kubernetes = fmt.Sprintf("%d.%d", k.Major(), k.Minor())
	api, err := connect(ctx, id)
	if err != nil {
		return "", fmt.Errorf("%w; an exact version needs no look-up", err)
	}
	offer, err := findOffer(ctx, api, name, kubernetes)
	if err != nil {
		return "", err
	}
	if version == "" && offer.Default != "" {
		return offer.Default, nil
	}
	for _, candidate := range offer.Versions {
		// To semver -eksbuild.N is a pre-release, which no plain range would match.
		release, _, _ := strings.Cut(candidate, "-")
		if v, err := semver.NewVersion(release); err == nil && within.Check(v) {
			return candidate, nil
		}
	}
	return "", noVersion(offer, version, kubernetes)
}

func noVersion(offer managed.Offer, version, kubernetes string) error {
	return fmt.Errorf("EKS has no version %s of %s for Kubernetes %s; the newest are %s", version, offer.Name, kubernetes,
		strings.Join(offer.Versions[:min(5, len(offer.Versions))], ", "))
}
