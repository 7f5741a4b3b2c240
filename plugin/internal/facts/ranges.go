package facts

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

type family struct{ name, example string }

var (
	ipv4 = family{"IPv4", "10.0.0.0/16"}
	ipv6 = family{"IPv6", "fd00::/56"}
)

func (f family) has(address netip.Addr) bool { return address.Is4() == (f == ipv4) }

func (f family) only(all []span) []span {
	return slices.DeleteFunc(slices.Clone(all), func(s span) bool { return !f.has(s.Addr()) })
}

// checking returns a Contradiction that leaves to check only the ranges of this family.
func (f family) checking(check func(netip.Prefix) string) func(string) string {
	return func(value string) string {
		prefix, err := netip.ParsePrefix(value)
		if err != nil || !f.has(prefix.Addr()) {
			return fmt.Sprintf("it is not one %s range, such as %s", f.name, f.example)
		}
		return check(prefix.Masked())
	}
}

// absent is the fact of a cluster that has only ranges of the other family, such as other.
func (f family) absent(other span) Fact {
	reason := fmt.Sprintf("%s has only %s, and no %s range", other.source, other.Prefix, f.name)
	return Fact{Doubt: reason, Contradiction: f.checking(func(netip.Prefix) string { return reason })}
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// leftOut says which of the ranges is not inside outer, or returns "".
func leftOut(outer netip.Prefix, ranges []span) string {
	for _, s := range ranges {
		if !covers(outer, s.Prefix) {
			return fmt.Sprintf("%s has %s", s.source, s.Prefix)
		}
	}
	return ""
}

// podRange is the first stated range that holds those of all nodes: one that does not is out of date.
// The nodes alone give no value, since they do not show where the range ends.
func (f family) podRange(e *evidence) Fact {
	stated := slices.Concat(e.managerPods, e.kubeadmPods, e.proxyPods)
	if all := slices.Concat(stated, e.nodeRanges); len(all) > 0 && len(f.only(all)) == 0 {
		return f.absent(all[0])
	}
	var fact Fact
	required := f.only(e.nodeRanges)
	for _, s := range f.only(stated) {
		outside := leftOut(s.Prefix, required)
		if outside == "" {
			fact = Fact{Value: s.String(), Source: s.source}
			required = []span{s}
			break
		}
		fact.Doubt = fmt.Sprintf("%s has %s, but %s", s.source, s.Prefix, outside)
	}
	fact.Contradiction = f.checking(func(value netip.Prefix) string {
		if value.String() == fact.Value {
			return ""
		}
		return cmp.Or(leftOut(value, required), e.clashWithServices(value))
	})
	return fact
}

// clashWithServices looks only at the start of a huge pool, such as 10.0.0.0/8: nodes get their ranges
// from the bottom up, and a /12 holds 4096 of them.
func (e *evidence) clashWithServices(pool netip.Prefix) string {
	start := netip.PrefixFrom(pool.Addr(), max(pool.Bits(), 12))
	for _, s := range e.serviceRanges() {
		if s.Overlaps(start) {
			return fmt.Sprintf("%s gives %s to Services", s.source, s.Prefix)
		}
	}
	return ""
}

func (e *evidence) serviceRanges() []span {
	if len(e.serviceCIDRs) > 0 {
		return e.serviceCIDRs
	}
	return e.kubeadmServices
}

// serviceRange is the default one. Those that were added later are not part of it.
func (f family) serviceRange(e *evidence) Fact {
	all := e.serviceRanges()
	ranges := f.only(all)
	switch {
	case len(ranges) > 0:
		check := func(value netip.Prefix) string { return leftOut(value, ranges[:1]) }
		return Fact{Value: ranges[0].String(), Source: ranges[0].source, Contradiction: f.checking(check)}
	case len(all) > 0:
		return f.absent(all[0])
	}
	return Fact{Contradiction: f.checking(func(value netip.Prefix) string {
		for _, address := range e.apiService {
			if f.has(address) && !value.Contains(address) {
				return fmt.Sprintf("%s has %s", apiService.name, address)
			}
		}
		return ""
	})}
}
