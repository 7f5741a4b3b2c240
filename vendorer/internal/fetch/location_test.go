package fetch

import (
	"io/fs"
	"strings"
	"testing"
	"time"
)

var locations = map[string]Location{
	"https://github.com/o/r//a/b?ref=v1":                   {Repo: "https://github.com/o/r", Path: "a/b", Ref: "v1"},
	"github.com/o/r/a?version=v1&timeout=90&submodules=no": {Repo: "https://github.com/o/r", Path: "a", Ref: "v1", Timeout: 90 * time.Second},
	"git::https://h.test/o/r?ref=a%2Fb&submodules=false":   {Repo: "https://h.test/o/r", Path: ".", Ref: "a/b", NoSubmodules: true},
	"https://h.test/group/sub/r.git/a?timeout=2m":          {Repo: "https://h.test/group/sub/r.git", Path: "a", Timeout: 2 * time.Minute},
	"https://h.test/org/project/_git/r/a":                  {Repo: "https://h.test/org/project/_git/r", Path: "a"},
	"https://h.test/org/project/_git/r//a":                 {Repo: "https://h.test/org/project/_git/r", Path: "a"},
	"https://h.test:8443/o/o.github.io//a/":                {Repo: "https://h.test:8443/o/o.github.io", Path: "a"},
	"git@h.test:o/r.git/a?ref=v1+b":                        {Repo: "git@h.test:o/r.git", Path: "a", Ref: "v1+b"},
	"ssh://git@h.test:2222/o/r/a":                          {Repo: "ssh://git@h.test:2222/o/r", Path: "a"},
	"ssh://git@github.com:o/r":                             {Repo: "ssh://git@github.com/o/r", Path: "."},
	"https://h.test/o/r/a.yaml?x=1":                        {File: "https://h.test/o/r/a.yaml?x=1", Repo: "https://h.test/o/r", Path: "a.yaml"},
	"https://h.test/o/r/main/.github/a.yaml":               {File: "https://h.test/o/r/main/.github/a.yaml", Repo: "https://h.test/o/r", Path: "main/.github/a.yaml"},
	"https://h.test":                                       {File: "https://h.test/", Path: "."},
	"https://me:pass@h.test/o/r//a":                        {Repo: "https://me:pass@h.test/o/r", Path: "a"},
}

func TestParse(t *testing.T) {
	for raw, want := range locations {
		if got, err := Parse(raw); err != nil || got != want || !IsRemote(raw) {
			t.Errorf("%s:\n got %+v, %v\nwant %+v", raw, got, err, want)
		}
	}
	for _, raw := range []string{"file:///tmp/r", "ftp://h.test/a", "https:///o/r", "https://h.test/o/r//../x", "github.com/", "ssh://h.test", "https://h.test/a\n", "https://h.test:port/a"} {
		if got, err := Parse(raw); err == nil {
			t.Errorf("%q: got %+v", raw, got)
		}
	}
	for _, path := range []string{"base", "../base", "./github.com/o/r", "a@b", "h.test/o/r", "dir/git@h.test:o", ""} {
		if IsRemote(path) {
			t.Errorf("%q is a path", path)
		}
	}
}

func TestTagged(t *testing.T) {
	for file, want := range map[string]string{
		"https://github.com/o/r/releases/download/api%2Fv1/a.yaml":      "https://github.com/o/r api/v1",
		"https://github.com/o/r/raw/refs/tags/v1/deploy/raw/x/a.yaml":   "https://github.com/o/r v1",
		"https://raw.githubusercontent.com/o/r/refs/tags/v1/d/a.yaml":   "https://github.com/o/r v1",
		"https://raw.githubusercontent.com/o/r/${version}/a.yaml":       "https://github.com/o/r ${version}",
		"https://gitlab.test/group/sub/r/-/releases/v1/downloads/a.yml": "https://gitlab.test/group/sub/r v1",
		"https://github.com/o/r/releases/latest/download/a.yaml":        " ",
		"https://h.test/v1/a.yaml":                                      " ",
	} {
		if repo, ref := Tagged(file); repo+" "+ref != want {
			t.Errorf("%s: got %s %s", file, repo, ref)
		}
	}
}

func FuzzParse(f *testing.F) {
	for raw := range locations {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		_, _ = ParseArtifact(raw)
		const secret = "Zq9secret"
		if _, err := Parse("https://me:" + secret + "@" + raw); err != nil && strings.Contains(err.Error(), secret) && !strings.Contains(raw, secret) {
			t.Fatalf("the error shows the password: %v", err)
		}
		l, err := Parse(raw)
		if err != nil {
			return
		}
		if !IsRemote(raw) || !fs.ValidPath(l.Path) || l.Repo == "" && l.File == "" || l.Timeout < 0 {
			t.Fatalf("%+v", l)
		}
		if again, err := Parse(l.Repo + "//"); l.Repo != "" && (err != nil || again.Repo != l.Repo) {
			t.Fatalf("%q, read again, is %q, %v", l.Repo, again.Repo, err)
		}
	})
}
