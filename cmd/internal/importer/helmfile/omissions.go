package helmfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// omission is something that is not carried over, of one or several owners, and what to do instead.
type omission struct {
	what, advice string
	owners       []string
}

type omissions struct{ list []*omission }

func (o *omissions) omit(what, owner, advice string) {
	i := slices.IndexFunc(o.list, func(x *omission) bool { return x.what == what && x.advice == advice })
	if i < 0 {
		i = len(o.list)
		o.list = append(o.list, &omission{what: what, advice: advice})
	}
	if owner != "" && !slices.Contains(o.list[i].owners, owner) {
		o.list[i].owners = append(o.list[i].owners, owner)
	}
}

func (o *omissions) sentences() []string {
	var sentences []string
	for _, x := range o.list {
		text := x.what
		if len(x.owners) > 0 {
			text += " of " + strings.Join(x.owners, ", ")
		}
		sentences = append(sentences, text+": "+x.advice)
	}
	return sentences
}

// advice is for the keys that have a counterpart, or whose loss changes the objects.
var advice = byKey(map[string]string{
	"hooks": "nothing runs them; run the commands around `install`, or add what they apply as `manifests`",
	"jsonPatches strategicMergePatches transformers postRenderer postRendererArgs forceNamespace": "the objects will differ until you write this as `patches`",
	"dependencies":                 "their objects will be missing until you add each chart as an addon",
	"env args":                     "any values that come from there are missing; write them into the values",
	"caFile":                       "name the authority in SSL_CERT_FILE",
	"timeout":                      "pass --timeout to `install`",
	"wait waitForJobs":             "`install` waits, unless you pass --wait=false",
	"atomic cleanupOnFail":         "pass --atomic to `install`",
	"labels commonLabels":          "choose addons by name",
	"kubeVersion":                  "`kubernetesVersion` is for a whole set or environment",
	"createNamespace: false":       "a missing namespace is always created",
	"plainHttp":                    "only a registry on loopback may speak plain HTTP",
	"skipSchemaValidation":         "`vendor` checks the values against the chart's schema",
	"skipCRDs":                     "a chart's crds/ are always included; drop them with `patches`",
	"verify keyring verifyTimeout": "the chart's signature is not checked, and its checksum is locked",
})

func byKey(byKeys map[string]string) map[string]string {
	out := maps.Clone(byKeys)
	for keys, text := range byKeys {
		for key := range strings.FieldsSeq(keys) {
			out[key] = text
		}
	}
	return out
}

func (o *omissions) omitKey(key, owner string) {
	o.omit("`"+key+"`", owner, cmp.Or(advice[key], "there is nothing like it here"))
}

// omitRest lists the keys that say something, apart from those whose effect is carried over.
func (o *omissions) omitRest(rest map[string]yaml.Node, owner string, carried ...string) {
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		if !isEmpty(rest[key]) && !slices.Contains(carried, key) {
			o.omitKey(key, owner)
		}
	}
}

func (o *omissions) omitRestOfState(s *state, environment string) {
	o.omitRest(s.Rest, "the helmfile", "templates", "bases", "helmfiles", "filepath", "renderedvalues", "helmBinary", "kustomizeBinary", "missingFileHandler")
	o.omitRest(s.HelmDefaults.Rest, "helmDefaults", "wait", "waitForJobs")
	o.omitRest(s.Environments[environment].Rest, "the environment "+environment, "defaults", "mergeStrategy")
	for _, r := range s.Repositories {
		o.omitRest(r.Rest, "the repository "+r.Name, "username", "password")
		if !isEmpty(r.Rest["username"]) || !isEmpty(r.Rest["password"]) {
			o.omit("the login", "the repository "+r.Name, "`vendor` uses those of `helm repo add`, `helm registry login` and ~/.netrc")
		}
	}
}

func (o *omissions) omitRestOfRelease(s *state, r release) {
	o.omitRest(r.Rest, r.Name, slices.Concat(releaseTemplates, []string{"chartPath", "wait", "waitForJobs"})...)
	if target(r.Rest["wait"]).Value == "false" {
		o.omitKey("wait", r.Name)
	}
	if !*cmp.Or(r.CreateNamespace, s.HelmDefaults.CreateNamespace, new(true)) {
		o.omitKey("createNamespace: false", r.Name)
	}
	for label := range r.Labels {
		// `helmfile build` adds these.
		if label != "name" && label != "namespace" && label != "chart" {
			o.omitKey("labels", r.Name)
		}
	}
}
