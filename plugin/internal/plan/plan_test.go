package plan

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-addons/plugin/internal/apply"
)

func TestChanges(t *testing.T) {
	old, next := app(conf("c", "v: old")), app(conf("c", "v: new"))
	theirs := []string{conf("c", "", "uid: theirs", "managedFields: [{manager: helm}]")}
	immutable := &apply.ImmutableError{Fields: []string{"spec"}}
	hooks := []string{job("setup", "helm.sh/hook: pre-install"), job("migrate", "helm.sh/hook: post-upgrade")}
	changedClaim := strings.Replace(claim, "}}", "}, spec: {volumeName: other}}", 1)
	for name, c := range map[string]struct {
		situation
		want string
	}{
		"new":                      {situation{addons: next}, "create:c"},
		"unchanged":                {situation{addons: old, installed: old, answer: errors.New("no dry run is needed")}, ""},
		"changed":                  {situation{addons: next, installed: old}, "update:c"},
		"deleted on the cluster":   {situation{addons: old, installed: old, gone: old["name: app"]}, "create:c"},
		"somebody else's":          {situation{addons: next, live: theirs}, "adopt:c refuse:OwnedByOthers"},
		"adopted":                  {situation{addons: next, live: theirs, request: Request{Adopt: true}}, "adopt:c"},
		"invalid":                  {situation{addons: next, answer: apierrors.NewBadRequest("no")}, "create:c refuse:RejectedByServer"},
		"a webhook is down":        {situation{addons: next, answer: errors.New("failed calling webhook")}, "create:c?"},
		"immutable":                {situation{addons: next, installed: old, answer: immutable}, "update:c refuse:ImmutableField"},
		"immutable, recreated":     {situation{addons: next, installed: old, answer: immutable, request: Request{Recreate: true}}, "recreate:c"},
		"a claim is not recreated": {situation{addons: app(changedClaim), installed: app(claim), answer: immutable, request: Request{Recreate: true}}, "update:data refuse:ImmutableField"},
		"a Job is, unasked":        {situation{addons: app(job("j", "v: new")), installed: app(job("j", "")), answer: immutable}, "recreate:j"},
		"no namespace":             {situation{addons: app(strings.Replace(claim, "namespace: ns", "namespace: none", 1))}, "create:data? refuse:MissingNamespace"},
		"no API":                   {situation{addons: app("{apiVersion: x.test/v1, kind: X, metadata: {name: x}}")}, "refuse:APINotServed"},
		"no value":                 {situation{addons: map[string][]string{"name: app, variables: {V: null}": {conf("c", `v: "${V}"`)}}}, "refuse:MissingVariable"},
		"install hooks":            {situation{addons: app(hooks...)}, "run:setup"},
		"upgrade hooks":            {situation{addons: app(hooks...), installed: app(conf("c", "")), gone: []string{conf("c", "")}}, "run:migrate"},
		"a downgrade": {situation{
			addons: map[string][]string{"name: app, version: v1.9.0": {conf("c", "")}}, installed: map[string][]string{"name: app, version: v1.10.0": {conf("c", "")}},
		}, "ask"},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.install(t)
			if got := summary(p); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if writes := c.want != ""; p.Writes() != writes {
				t.Errorf("Writes() is %v", p.Writes())
			}
		})
	}
}

func TestDeletions(t *testing.T) {
	stays, dropped := conf("stays", ""), conf("dropped", "")
	marked := conf("marked", "", "annotations: {helm.sh/resource-policy: keep}")
	system := "{apiVersion: v1, kind: Namespace, metadata: {name: kube-public}}"
	two := map[string][]string{"name: app": {stays}, "name: old": {dropped}}
	for name, c := range map[string]struct {
		situation
		want string
	}{
		"dropped":              {situation{addons: app(stays), installed: app(stays, dropped)}, "delete:dropped"},
		"gone already":         {situation{addons: app(stays), installed: app(stays, dropped), gone: []string{dropped}}, ""},
		"replaced by another":  {situation{addons: app(stays), installed: app(stays, dropped), live: []string{conf("dropped", "", "uid: new")}}, "keep:dropped"},
		"data":                 {situation{addons: app(stays), installed: app(stays, claim, marked)}, "keep:marked keep:data"},
		"data, purged":         {situation{addons: app(stays), installed: app(stays, claim, marked), request: Request{Purge: true}}, "delete:marked delete:data ask"},
		"a system Namespace":   {situation{addons: app(stays), installed: app(stays, system), request: Request{Purge: true}}, "keep:kube-public"},
		"moved":                {situation{addons: two, installed: app(stays, dropped)}, "update:dropped"},
		"an addon left":        {situation{addons: app(stays), installed: two}, ""},
		"an addon left, prune": {situation{addons: app(stays), installed: two, request: Request{Prune: true}}, "delete:dropped"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := summary(c.install(t)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOneCNI(t *testing.T) {
	red := map[string][]string{"name: red, type: cni": {agent("red")}}
	blue := map[string][]string{"name: blue, type: cni": {agent("blue")}}
	for name, c := range map[string]struct {
		situation
		want, recorded string
	}{
		"the first":         {situation{addons: red}, "create:red", "red"},
		"somebody else's":   {situation{addons: red, live: []string{agent("kindnet")}}, "create:red refuse:CNIConflict", "red"},
		"a second":          {situation{addons: red, installed: blue}, "create:red refuse:CNIConflict", ""},
		"ours is replaced":  {situation{addons: red, installed: blue, request: Request{ReplaceCNI: true}}, "delete:blue create:red ask", "red"},
		"theirs is not":     {situation{addons: red, live: []string{agent("kindnet")}, request: Request{ReplaceCNI: true}}, "create:red ask", "red"},
		"none, beside them": {situation{header: "cni: none", addons: red, live: []string{agent("kindnet")}}, "", "none"},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.install(t)
			if got := summary(p); got != c.want || p.Cluster.CNI.Name != c.recorded {
				t.Errorf("got %q with the CNI %q, want %q with %q", got, p.Cluster.CNI.Name, c.want, c.recorded)
			}
		})
	}
}

func TestUninstall(t *testing.T) {
	both := map[string][]string{"name: base": {conf("base", "")}, "name: top, needs: [base]": {conf("top", "")}}
	for names, want := range map[string]string{
		"top":      "delete:top ask",
		"base":     "delete:base refuse:NeededByOthers ask",
		"base top": "delete:top delete:base ask",
	} {
		cluster := situation{installed: both}.snapshot(t)
		p, err := Uninstall(t.Context(), workspace(t, "", both), cluster, server{}, Request{Names: strings.Fields(names)})
		if err != nil {
			t.Fatal(err)
		}
		if got := summary(p); got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func TestVersionOf(t *testing.T) {
	for tag, want := range map[string]string{"v1.2": "1.2.0", "kured-5.6.2": "5.6.2", "charts/app/v2.0.0-rc.1": "2.0.0-rc.1", "main": "", "1234567": ""} {
		got := ""
		if version := versionOf(tag); version != nil {
			got = version.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", tag, got, want)
		}
	}
}

func TestARejectionNamesTheOutgoingObjectThatItMentions(t *testing.T) {
	for said, want := range map[string]bool{"the host is taken by ns/old.": true, "the host is taken by ns/older": false} {
		denial := errors.New("admission webhook denied the request: " + said)
		p := situation{addons: app(conf("new", "")), installed: app(conf("old", "")), answer: denial}.install(t)
		if len(p.Refusals) != 1 || strings.Contains(p.Refusals[0].Message, "ConfigMap ns/old may be in its way") != want {
			t.Errorf("%s: %v", said, p.Refusals)
		}
	}
}
