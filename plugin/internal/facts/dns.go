package facts

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// claim is one source's word on a fact. Any of its values will do, and the first is preferred.
type claim struct {
	values []string
	source string
}

func (c claim) String() string { return c.source + " has " + strings.Join(c.values, " and ") }

// agreed returns the fact that the claims make. Where they differ, the user must choose among them.
func agreed(claims []claim) Fact {
	fact := Fact{Contradiction: func(value string) string {
		if len(claims) == 0 || slices.ContainsFunc(claims, func(c claim) bool { return slices.Contains(c.values, value) }) {
			return ""
		}
		return claims[0].String()
	}}
	if len(claims) == 0 {
		return fact
	}
	first := claims[0]
	for _, other := range claims[1:] {
		if !slices.Contains(other.values, first.values[0]) {
			fact.Doubt = fmt.Sprintf("%s, but %s", first, other)
			return fact
		}
	}
	fact.Value, fact.Source = first.values[0], first.source
	return fact
}

// dnsAddress is the address that the DNS Service must have for pods to find it.
func dnsAddress(e *evidence) Fact {
	claims, stray := e.dnsClaims()
	fact := agreed(claims)
	switch {
	case len(claims) > 0:
	case stray != "":
		fact.Doubt = stray + ", which no Service of this cluster can have"
	default:
		fact.Value, fact.Source = e.customaryDNS()
		fact.Customary = fact.Value != ""
	}
	disagreement := fact.Contradiction
	fact.Contradiction = func(value string) string {
		address, err := netip.ParseAddr(value)
		if err != nil {
			return "it is not an IP address"
		}
		if reason := disagreement(address.String()); reason != "" || e.suitsService(address) {
			return reason
		}
		if ranges := e.serviceRanges(); len(ranges) > 0 {
			return fmt.Sprintf("%s gives %s to Services", ranges[0].source, ranges[0].Prefix)
		}
		return "no Service can have that address"
	}
	return fact
}

// dnsClaims leaves out a node's own cache, which finds the DNS Service at any address.
// stray describes a kubelet that points neither at such a cache nor at a Service.
func (e *evidence) dnsClaims() (claims []claim, stray string) {
	for _, k := range e.kubelets() {
		c := claim{source: k.source}
		for _, address := range addresses(k.ClusterDNS) {
			if e.suitsService(address) {
				c.values = append(c.values, address.String())
			} else if !address.IsLinkLocalUnicast() {
				stray = claim{k.ClusterDNS, k.source}.String()
			}
		}
		if len(c.values) > 0 {
			claims = append(claims, c)
		}
	}
	if len(claims) == 0 && len(e.dnsService) > 0 {
		claims = []claim{{[]string{e.dnsService[0].String()}, dnsService.name}}
	}
	return claims, stray
}

func (e *evidence) suitsService(address netip.Addr) bool {
	ranges := e.serviceRanges()
	if len(ranges) == 0 {
		return address.IsGlobalUnicast()
	}
	return slices.ContainsFunc(ranges, func(s span) bool { return s.Contains(address) })
}

// customaryDNS is the tenth address of the Service range. The API server's own Service always has the first.
func (e *evidence) customaryDNS() (value, source string) {
	var address netip.Addr
	if ranges := e.serviceRanges(); len(ranges) > 0 {
		address, source = ranges[0].Addr().Next(), ranges[0].source
	} else if len(e.apiService) > 0 {
		address, source = e.apiService[0], apiService.name
	}
	for range 9 {
		address = address.Next()
	}
	if !e.suitsService(address) {
		return "", ""
	}
	return address.String(), source
}

func clusterDomain(e *evidence) Fact {
	var claims []claim
	add := func(text, source string) {
		if domain, ok := parseDomain(text); ok {
			claims = append(claims, claim{[]string{domain}, source})
		}
	}
	for _, k := range e.kubelets() {
		add(k.ClusterDomain, k.source)
	}
	if len(claims) == 0 {
		add(e.kubeadmDomain, kubeadm.name)
	}
	fact := agreed(claims)
	disagreement := fact.Contradiction
	fact.Contradiction = func(value string) string {
		domain, ok := parseDomain(value)
		if !ok {
			return "it is not a domain name"
		}
		return disagreement(domain)
	}
	return fact
}

func parseDomain(text string) (string, bool) {
	domain := strings.ToLower(strings.TrimSuffix(text, "."))
	return domain, len(validation.IsDNS1123Subdomain(domain)) == 0
}
