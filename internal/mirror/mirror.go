// Package mirror rewrites URLs and image names by prefix.
package mirror

import (
	"fmt"
	"regexp"
	"strings"
)

// hasLogin matches an @ that does not start a digest.
var hasLogin = regexp.MustCompile(`@[^:/]*(:\d+)?(/|$)`)

// Rules maps a prefix to its replacement.
type Rules map[string]string

// Parse reads FROM=TO pairs. A later pair replaces an earlier one with the same FROM.
func Parse(pairs []string) (Rules, error) {
	rules := Rules{}
	for i, pair := range pairs {
		from, to, _ := strings.Cut(pair, "=")
		from, to = strings.TrimRight(strings.TrimSpace(from), "/"), strings.TrimRight(strings.TrimSpace(to), "/")
		if from == "" || to == "" {
			// By position, since a URL may hold a password.
			return nil, fmt.Errorf("mirror %d is not FROM=TO, such as docker.io=registry.example.com/docker.io", i+1)
		}
		// An image's name ends up in objects and in the inventory. A mirror of URLs is only for fetching.
		if !strings.Contains(from, "://") && !strings.Contains(from, "@") && hasLogin.MatchString(to) {
			return nil, fmt.Errorf("mirror %d has a login before its registry; leave that out, and run `docker login`", i+1)
		}
		rules[from] = to
	}
	return rules, nil
}

// URL rewrites u by the longest prefix that ends at a path boundary.
func (r Rules) URL(u string) string {
	out, _ := r.rewrite(u, func(_, rest string) bool {
		return rest[0] == '/' || rest[0] == '?' || rest == ".git" || strings.HasPrefix(rest, ".git/")
	})
	return out
}

// Image rewrites an image reference by its full name, so `docker.io` matches `busybox`.
// A reference that no rule matches keeps its spelling.
func (r Rules) Image(ref string) string {
	out, ok := r.rewrite(FullImage(ref), func(from, rest string) bool {
		// After a bare host, a colon starts a port, and that is another registry.
		return rest[0] == '/' || strings.Contains(from, "/") && (rest[0] == ':' || rest[0] == '@')
	})
	if !ok {
		return ref
	}
	return out
}

func (r Rules) rewrite(s string, boundary func(from, rest string) bool) (string, bool) {
	best := ""
	for from := range r {
		if rest, ok := strings.CutPrefix(s, from); ok && len(from) > len(best) && (rest == "" || boundary(from, rest)) {
			best = from
		}
	}
	return r[best] + s[len(best):], best != ""
}

// HasRegistry reports whether a container runtime takes the first part of an image reference for a host.
func HasRegistry(ref string) bool {
	host, _, ok := strings.Cut(ref, "/")
	return ok && (strings.ContainsAny(host, ".:") || host == "localhost")
}

// FullImage spells out the registry and namespace that a container runtime assumes.
func FullImage(ref string) string {
	host, rest := "docker.io", ref
	if HasRegistry(ref) {
		host, rest, _ = strings.Cut(ref, "/")
	}
	if host == "index.docker.io" {
		host = "docker.io"
	}
	if host == "docker.io" && !strings.Contains(rest, "/") {
		rest = "library/" + rest
	}
	return host + "/" + rest
}
