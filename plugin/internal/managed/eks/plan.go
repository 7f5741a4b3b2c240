package eks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/manifests"
	"example.com/kubectl-addons/plugin/internal/managed"
)

var roleARN = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/\S+$`)

// settings are what an update can change.
type settings struct {
	Version       string                             `json:"version"`
	Role          string                             `json:"serviceAccountRoleArn,omitempty"`
	Configuration map[string]any                     `json:"configuration,omitempty"`
	Associations  []manifests.PodIdentityAssociation `json:"podIdentityAssociations,omitempty"`
}

type plan struct {
	managed.Change
	live     *types.Addon
	from, to settings
}

// Plan implements managed.Client.
func (c *Client) Plan(ctx context.Context, a managed.Addon) (managed.Change, error) {
	if err := checkSource(a.Source.EKS); err != nil {
		return managed.Change{}, err
	}
	p, err := c.plan(ctx, a)
	if err != nil || p.Action == managed.Unchanged {
		return p.Change, err
	}
	kubernetes := aws.ToString(c.cluster.Version)
	offer, err := findOffer(ctx, c.api, a.Name, kubernetes)
	if err != nil {
		return p.Change, err
	}
	if !slices.Contains(offer.Versions, p.to.Version) {
		return p.Change, fmt.Errorf("%w; correct version or kubernetesVersion, and run `kubectl addons vendor`", noVersion(offer, p.to.Version, kubernetes))
	}
	p.Notes, err = c.checkConfiguration(ctx, a.Name, p.to)
	return p.Change, err
}

func (c *Client) plan(ctx context.Context, a managed.Addon) (p plan, err error) {
	source := a.Source.EKS
	p.live, err = c.describe(ctx, a.Name)
	if err != nil {
		return p, err
	}
	if p.live != nil {
		p.from, err = c.settingsOf(ctx, p.live, source.PodIdentityAssociations != nil)
		if err != nil {
			return p, err
		}
	}
	// EKS drops a role that an update leaves out, so what the set does not state is carried over.
	p.to = settings{a.Version, cmp.Or(source.ServiceAccountRoleARN, p.from.Role), p.from.Configuration, sorted(source.PodIdentityAssociations)}
	if source.Configuration != nil {
		p.to.Configuration = source.Configuration
	}
	p.Change = managed.Compare(stateOf(a.Name, p.live), p.from, p.to)
	p.CNI, p.Downgrade = a.Name == vpcCNI, compareVersions(p.to.Version, p.from.Version) < 0
	if p.Action == managed.Unchanged && (p.live.Status == types.AddonStatusCreateFailed || p.live.Status == types.AddonStatusUpdateFailed) {
		p.Action, p.From = managed.Update, p.From+fmt.Sprintf("status: %s\n", p.live.Status)
	}
	return p, nil
}

func (c *Client) settingsOf(ctx context.Context, live *types.Addon, associations bool) (settings, error) {
	s := settings{Version: aws.ToString(live.AddonVersion), Role: aws.ToString(live.ServiceAccountRoleArn)}
	// EKS returns the text that it was given, which may be JSON or YAML.
	if yaml.Unmarshal([]byte(aws.ToString(live.ConfigurationValues)), &s.Configuration) != nil {
		return s, errors.New("the configuration values that EKS holds are not a JSON or YAML mapping")
	}
	if !associations {
		return s, nil
	}
	for _, arn := range live.PodIdentityAssociations {
		out, err := c.api.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: c.name, AssociationId: new(path.Base(arn))})
		if err != nil {
			return s, explain(err)
		}
		s.Associations = append(s.Associations, manifests.PodIdentityAssociation{
			ServiceAccount: aws.ToString(out.Association.ServiceAccount), RoleARN: aws.ToString(out.Association.RoleArn),
		})
	}
	s.Associations = sorted(s.Associations)
	return s, nil
}

func sorted(list []manifests.PodIdentityAssociation) []manifests.PodIdentityAssociation {
	return slices.SortedFunc(slices.Values(list), func(a, b manifests.PodIdentityAssociation) int {
		return cmp.Compare(a.ServiceAccount, b.ServiceAccount)
	})
}

func checkSource(source *manifests.EKSSource) error {
	const form = "must look like arn:aws:iam::111122223333:role/NAME"
	if !slices.Contains([]string{"", "none", "overwrite", "preserve"}, strings.ToLower(source.ResolveConflicts)) {
		return fmt.Errorf("resolveConflicts %q must be none, overwrite or preserve", source.ResolveConflicts)
	}
	if role := source.ServiceAccountRoleARN; role != "" && !roleARN.MatchString(role) {
		return errors.New("serviceAccountRoleArn " + form)
	}
	seen := map[string]bool{"": true}
	for _, a := range source.PodIdentityAssociations {
		if seen[a.ServiceAccount] {
			return errors.New("each of podIdentityAssociations needs a serviceAccount of its own")
		}
		seen[a.ServiceAccount] = true
		if !roleARN.MatchString(a.RoleARN) {
			return fmt.Errorf("the roleArn of %s %s", a.ServiceAccount, form)
		}
	}
	return nil
}

// checkConfiguration holds the values, carried-over ones too, to the wanted version's schema.
func (c *Client) checkConfiguration(ctx context.Context, name string, s settings) (notes []string, err error) {
	if len(s.Configuration) == 0 {
		return nil, nil
	}
	out, err := c.api.DescribeAddonConfiguration(ctx, &eks.DescribeAddonConfigurationInput{AddonName: &name, AddonVersion: &s.Version})
	if err != nil {
		return nil, fmt.Errorf("reading the configuration schema of %s: %w", name, explain(err))
	}
	schema, err := compile(aws.ToString(out.ConfigurationSchema))
	if err != nil {
		return []string{"EKS's schema for " + name + " cannot be used here, so only EKS checks the configuration"}, nil
	}
	values, err := jsonschema.UnmarshalJSON(strings.NewReader(encode(s.Configuration)))
	if err == nil {
		err = schema.Validate(values)
	}
	if err != nil {
		_, causes, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("configuration does not fit EKS's schema for %s %s:\n%s", name, s.Version, causes)
	}
	return nil, nil
}

func compile(text string) (*jsonschema.Schema, error) {
	const location = "eks:///schema.json"
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default would follow a $ref into local files
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

func encode(configuration map[string]any) string {
	data, _ := json.Marshal(configuration) // it was decoded from JSON
	return string(data)
}
