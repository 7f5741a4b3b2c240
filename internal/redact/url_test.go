package redact

import (
	"strings"
	"testing"
)

func TestURL(t *testing.T) {
	for raw, want := range map[string]string{
		"https://token@h.test/a@b?ref=v1":            "https://h.test/a@b?ref=v1",
		"git::https://me:p@ss@h.test/r":              "git::https://h.test/r",
		"https://me:pa/ss@h.test/r":                  "https://h.test/r",
		"https://h.test:8443/a@b":                    "https://h.test:8443/a@b",
		"ssh://git:pass@h.test/r":                    "ssh://git@h.test/r",
		"git@h.test:o/r":                             "git@h.test:o/r",
		"https://h.test/a?v=1&X-Amz-Signature=s&w=2": "https://h.test/a?v=1&X-Amz-Signature=REDACTED&w=2",
	} {
		if got := URL(raw); got != want {
			t.Errorf("%s: got %s", raw, got)
		}
	}
}

func TestSourceURL(t *testing.T) {
	v1 := SourceURL("https://me:one@h.test/get?key=v1.yaml&raw=1")
	if URL(v1) != "https://h.test/get?key=REDACTED&raw=1" || strings.Contains(v1, "v1.yaml") || !Incomplete(v1) {
		t.Errorf("got %s", v1)
	}
	if v1 == SourceURL("https://me:one@h.test/get?key=v2.yaml&raw=1") {
		t.Error("two values gave one source")
	}
	if v1 != SourceURL("https://me:two@h.test/get?key=v1.yaml&raw=1") {
		t.Error("a new password gave another source")
	}
	if plain := "https://h.test/a?v=1"; SourceURL(plain) != plain || Incomplete(plain) {
		t.Errorf("got %s", SourceURL(plain))
	}
}

func TestURLsIn(t *testing.T) {
	got := URLsIn("Get \"https://me:pw@h.test/a?token=t\": see `http://h.test/?key=k`, or oci://h.test:5000/a@sha256:0.")
	want := "Get \"https://h.test/a?token=REDACTED\": see `http://h.test/?key=REDACTED`, or oci://h.test:5000/a@sha256:0."
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestURLsInFindsPartsOfURLs(t *testing.T) {
	for text, want := range map[string]string{
		`Get "/elsewhere?v=1&sig=s": stopped`:        `Get "/elsewhere?v=1&sig=REDACTED": stopped`,
		"http:/me:pw@h.test:80/a.yaml: no such file": "http:/h.test:80/a.yaml: no such file",
		"me:pw@h.test/a.yaml: no such file":          "h.test/a.yaml: no such file",
	} {
		if got := URLsIn(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
	const harmless = `User "oidc:me@corp.test" cannot pull h.test:5000/app:v1@sha256:12ab//base or git@h.test:o/r?ref=v1; is key=a right?`
	if got := URLsIn(harmless); got != harmless {
		t.Errorf("got %s", got)
	}
}
