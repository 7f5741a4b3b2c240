package plugin

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	podRangeVariable = "variables: {RANGE: {fromCluster: podCIDR, default: 10.244.0.0/16}}"
	kubeadmConfig    = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kubeadm-config, namespace: kube-system}}"
)

var rangeHolder = configMap("net", "range: '${RANGE}'")

func (w *world) statePodRange(cidr string) {
	if w.get(kubeadmConfig) == nil {
		w.put("kubeadm", kubeadmConfig)
		w.Cleanup(func() { w.remove(kubeadmConfig) })
	}
	w.edit("kubeadm", kubeadmConfig, "{data: {ClusterConfiguration: 'networking: {podSubnet: "+cidr+"}'}}")
}

func (w *world) nodeWithRange(cidr string) {
	doc := "{apiVersion: v1, kind: Node, metadata: {name: one}, spec: {podCIDR: " + cidr + "}}"
	w.put("kubelet", doc)
	w.edit("kubelet", doc, "{status: {daemonEndpoints: {kubeletEndpoint: {Port: 10250}}}}", "status")
}

// forbid has the server refuse the paths with that end.
func (w *world) forbid(suffix string) {
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, suffix) {
			return answer(r, http.StatusForbidden), nil
		}
		return next.RoundTrip(r)
	})
}

func rangeIs(value string) Options { return Options{Variables: map[string]string{"RANGE": value}} }

func TestAVariableComesFromTheClusterAndMayNotContradictIt(t *testing.T) {
	w := newWorld(t)
	w.statePodRange("10.42.0.0/16")
	plain, services := configMap("plain", "range: '${RANGE}'"), configMap("services", "range: '${RANGE}'")
	ws := w.set(with("name: net, "+podRangeVariable, rangeHolder),
		with("name: plain, variables: {RANGE: mine}", plain),
		with("name: services, variables: {RANGE: {fromCluster: serviceCIDR}}", services))

	if r := w.install(ws, Options{DryRun: DryRunClient}); len(r.Warnings) > 0 {
		t.Errorf("a dry run misses what the cluster will give: %v", r.Warnings)
	}
	w.install(ws, Options{Names: []string{"plain"}})
	if slices.ContainsFunc(w.takeRequests(), func(r string) bool { return strings.Contains(r, "kubeadm") }) {
		t.Error("facts were read for an addon that is not in the run")
	}
	var told strings.Builder
	w.install(ws, Options{Progress: func(e Event) { told.WriteString(e.Message + "\n") }})
	w.wantText(told.String(), "addon/net: RANGE is 10.42.0.0/16, from the ConfigMap kube-system/kubeadm-config")
	w.wantField(rangeHolder, "data.range", "10.42.0.0/16")
	w.wantField(plain, "data.range", "mine")
	w.wantField(services, "data.range", "10.96.0.0/16")
	w.settled(ws, Options{})
	w.settled(ws, Options{ResetSettings: true})

	// A source that is lost must not bring the default back.
	w.forbid("kubeadm-config")
	w.settled(ws, Options{})
	status, err := Status(t.Context(), w.config, ws, Options{})
	if err != nil || status.Differs() {
		t.Errorf("got %+v, %v", status, err)
	}
	w.setFault(nil)

	ws = w.set(with("name: net, "+podRangeVariable, rangeHolder))
	w.refused(ws, rangeIs("10.50.0.0/16"), "kubeadm-config has 10.42.0.0/16", "--set RANGE=10.42.0.0/16", "--set RANGE=force:10.50.0.0/16")
	_, err = w.try(ws, rangeIs("10.50.0.0/16"))
	if refused, ok := errors.AsType[*RefusedError](err); !ok || refused.Refusals[0].Code != "ContradictsCluster" {
		t.Errorf("got %#v", err)
	}
	w.wantText(fmt.Sprint(w.install(ws, rangeIs("force:10.50.0.0/16")).Warnings), "is forced")
	w.wantField(rangeHolder, "data.range", "10.50.0.0/16")
	w.settled(ws, Options{})
	w.refused(ws, rangeIs("10.51.0.0/16"), "cannot be the cluster's IPv4 pod range")
	w.install(ws, Options{Unset: []string{"RANGE"}})
	w.wantField(rangeHolder, "data.range", "10.42.0.0/16")
	w.refused(ws, rangeIs("10.50.0.0/16"), "cannot be")

	// The value goes with the addon when the set is renamed.
	w.install(w.setWith("name: two", with("name: net, "+podRangeVariable, rangeHolder)), Options{Adopt: true})
	w.wantField(rangeHolder, "data.range", "10.42.0.0/16")
}

func TestAnInstalledAddonKeepsItsAddressesUntilTold(t *testing.T) {
	w := newWorld(t)
	w.install(w.set(with("name: net, variables: {RANGE: 10.244.0.0/16}", rangeHolder)), Options{})
	ws := w.set(with("name: net, "+podRangeVariable, rangeHolder))
	for _, suited := range []string{"10.244.0.0/16", "10.244.0.0/20"} {
		w.statePodRange(suited)
		w.settled(ws, Options{})
	}

	w.statePodRange("10.42.0.0/16")
	w.refused(ws, Options{}, `is installed, and would keep "10.244.0.0/16"`, "--set RANGE=10.42.0.0/16")
	status, err := Status(t.Context(), w.config, ws, Options{})
	w.check(err)
	w.wantText(fmt.Sprint(status.Differs(), status.Addons[0].Unhealthy), "true", "kubeadm-config has 10.42.0.0/16")
	diff, err := Diff(t.Context(), w.config, ws, Options{})
	w.check(err)
	w.wantText(fmt.Sprint(diff.Warnings), "install would refuse")
	w.install(ws, rangeIs("10.42.0.0/16"))
	w.wantField(rangeHolder, "data.range", "10.42.0.0/16")
}

func TestAClusterThatDoesNotTellGetsTheDefaultOrAQuestion(t *testing.T) {
	w := newWorld(t)
	ws := w.set(with("name: net, "+podRangeVariable, rangeHolder))
	w.forbid("kubeadm-config")
	r := w.install(ws, Options{DryRun: DryRunServer})
	w.wantText(fmt.Sprint(r.Warnings), "kubeadm-config (forbidden)", "RANGE keeps its default, 10.244.0.0/16")
	w.setFault(nil)

	w.refused(w.set(with("name: net, variables: {RANGE: {fromCluster: podCIDR}}", rangeHolder)), Options{}, "nothing states the cluster's IPv4 pod range")
	w.nodeWithRange("10.42.3.0/24")
	w.refused(ws, Options{}, "node one has 10.42.3.0/24", "--set RANGE=VALUE")
	w.install(ws, rangeIs("10.42.0.0/16"))
	w.wantField(rangeHolder, "data.range", "10.42.0.0/16")
}

func TestTheDNSAddressIsNotGuessedPastAKubelet(t *testing.T) {
	w := newWorld(t)
	holder := configMap("dns", "address: '${ADDRESS}'")
	ws := w.set(with("name: dns, variables: {ADDRESS: {fromCluster: dnsAddress, default: 10.43.0.10}}", holder))
	w.wantText(fmt.Sprint(w.install(ws, Options{DryRun: DryRunServer}).Warnings), "ADDRESS is 10.96.0.10, as is customary")

	w.nodeWithRange("10.42.3.0/24")
	w.forbid("/configz")
	w.refused(ws, Options{}, "the kubelets' configuration (forbidden)", "--set ADDRESS=VALUE")
	w.setFault(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.URL.Path != "/api/v1/nodes/one/proxy/configz" {
			return next.RoundTrip(r)
		}
		response := answer(r, http.StatusOK)
		response.Body = io.NopCloser(strings.NewReader(`{"kubeletconfig": {"clusterDNS": ["10.96.0.3"]}}`))
		return response, nil
	})
	w.install(ws, Options{})
	w.wantField(holder, "data.address", "10.96.0.3")
}

func TestAnAdoptionMovesNothingToOtherAddressesUnasked(t *testing.T) {
	w := newWorld(t)
	w.statePodRange("10.42.0.0/16")
	ws := w.set(with("name: net, "+podRangeVariable, rangeHolder))
	w.put("kubectl", configMap("net", "range: 10.0.0.0/8"))
	w.refused(ws, Options{Adopt: true}, "runs without that value today", "--set RANGE=10.42.0.0/16")
	w.edit("kubectl", rangeHolder, "{data: {range: 10.42.0.0/16}}")
	w.install(ws, Options{Adopt: true})
	w.settled(ws, Options{})
}

func TestAnEntrysValueForARecipesFactIsCheckedAndNotReplaced(t *testing.T) {
	w := newWorld(t)
	w.statePodRange("10.42.0.0/16")
	holder := configMap("net", "range: '${POD_CIDR}'")
	over := func(variable string) entry {
		return with("name: net, recipe: flannel, type: addon, variables: {POD_CIDR: "+variable+"}", holder)
	}
	w.refused(w.set(over("10.50.0.0/16")), Options{}, "addons.yaml gives POD_CIDR", "kubeadm-config has 10.42.0.0/16")
	for variable, want := range map[string]string{"10.40.0.0/14": "10.40.0.0/14", "{default: 10.50.0.0/16, fromCluster: none}": "10.50.0.0/16", "null": "10.42.0.0/16"} {
		w.install(w.set(over(variable)), Options{})
		w.wantField(holder, "data.range", want)
	}
}

func TestANewDefaultDoesNotMoveWhatCameFromTheCluster(t *testing.T) {
	w := newWorld(t)
	w.statePodRange("10.244.0.0/16")
	w.install(w.set(with("name: net, "+podRangeVariable, rangeHolder)), Options{})
	for _, fallback := range []string{"10.244.0.0/16", "10.240.0.0/12", "192.168.0.0/16"} {
		w.settled(w.set(with("name: net, variables: {RANGE: {fromCluster: podCIDR, default: "+fallback+"}}", rangeHolder)), Options{})
	}
}

func TestTheControllerManagersFlagIsReadInAnySpelling(t *testing.T) {
	w := newWorld(t)
	ws := w.set(with("name: net, "+podRangeVariable, rangeHolder))
	for command, want := range map[string]string{
		`m, --cluster-cidr, 10.41.0.0/16`:                             "10.41.0.0/16",
		`sh, -c, "exec m --cluster-cidr='10.42.0.0/16' --v=2"`:        "10.42.0.0/16",
		`m, --cluster-cidr=10.40.0.0/16, --cluster-cidr=10.43.0.0/16`: "10.43.0.0/16",
	} {
		pod := "{apiVersion: v1, kind: Pod, metadata: {name: m, namespace: kube-system, labels: {component: kube-controller-manager}}, " +
			"spec: {containers: [{name: m, image: m, command: [" + command + "]}]}}"
		w.put("kubelet", pod)
		w.install(ws, Options{Unset: []string{"RANGE"}})
		w.remove(pod)
		w.wantField(rangeHolder, "data.range", want)
	}
}
