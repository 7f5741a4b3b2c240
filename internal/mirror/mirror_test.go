package mirror

import (
	"strings"
	"testing"
)

func TestRewriting(t *testing.T) {
	rules, err := Parse([]string{
		"https://github.com=http://old", "https://github.com/=http://all/", " https://github.com/a/b = http://b",
		"docker.io=hub", "quay.io=quay", "quay.io/a/b=only/b", "localhost=local",
	})
	if err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string]string{
		"https://github.com/a/bc":         "http://all/a/bc",
		"https://github.com/a/b":          "http://b",
		"https://github.com/a/b.git/info": "http://b.git/info",
		"https://github.com/a/b?ref=v1":   "http://b?ref=v1",
		"https://github.com.test/a":       "https://github.com.test/a",
		"https://github.com:8443/a":       "https://github.com:8443/a",
	} {
		if got := rules.URL(in); got != want {
			t.Errorf("URL(%q) = %q, want %q", in, got, want)
		}
	}
	for in, want := range map[string]string{
		"busybox:1":             "hub/library/busybox:1",
		"a/b":                   "hub/a/b",
		"index.docker.io/nginx": "hub/library/nginx",
		"quay.io/a/b:v1":        "only/b:v1",
		"quay.io/a/b@sha256:0":  "only/b@sha256:0",
		"quay.io/a/bc:v1":       "quay/a/bc:v1",
		"quay.io:5000/a":        "quay.io:5000/a",
		"localhost/a":           "local/a",
		"ghcr.io/a":             "ghcr.io/a",
	} {
		if got := rules.Image(in); got != want {
			t.Errorf("Image(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestABadPairIsNotEchoed(t *testing.T) {
	for _, pair := range []string{"https://me:hunter2@host", "=https://me:hunter2@host", "hunter2="} {
		if _, err := Parse([]string{"a=b", pair}); err == nil || !strings.Contains(err.Error(), "mirror 2") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", pair, err)
		}
	}
}

func TestAnImageMirrorTakesNoLogin(t *testing.T) {
	for pair, refused := range map[string]bool{
		"docker.io=me:hunter2@registry.test/hub":          true,
		"docker.io=https://me:hunter2@registry.test:5000": true,
		"docker.io/a/b:v1=registry.test/b@sha256:12ab":    false,
		"https://github.com=https://me:hunter2@git.test":  false,
		"git@github.com:a=git@git.test:a":                 false,
	} {
		_, err := Parse([]string{pair})
		if (err != nil) != refused || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", pair, err)
		}
	}
}
