package fetch

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/kubectl-addons/internal/redact"
)

// Location is a remote source, spelled as kustomize spells it. Some spellings fit both
// a download and a path in a repository; then both readings are filled in.
type Location struct {
	// File is the URL to download, or "" when this can only be a repository.
	File string
	// Repo is the repository's URL, or "" when this can only be a download.
	Repo string
	// Path is inside Repo; "." is its top.
	Path string
	// Ref is a tag, branch or commit; "" is the default branch.
	Ref          string
	Timeout      time.Duration
	NoSubmodules bool
}

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	scpStyle  = regexp.MustCompile(`^([A-Za-z][\w.-]*@[\w.-]+)[:/](.*)$`)
	gitHub    = regexp.MustCompile(`^(?i)github\.com[:/]`)
	// Where a repository's name ends: Azure's _git/NAME, a double slash, or .git.
	repoMarkers = []*regexp.Regexp{
		regexp.MustCompile(`^((?:.*?/)?_git/[^/]+)(?:/(.*))?$`), regexp.MustCompile(`^(.*?)//(.*)$`), regexp.MustCompile(`^(.*?\.git)(?:/(.*))?$`),
	}
)

// IsRemote tells a URL, in any spelling, from a path.
func IsRemote(s string) bool {
	s = trimGitPrefix(s)
	return hasScheme.MatchString(s) || scpStyle.MatchString(s) || gitHub.MatchString(s)
}

func trimGitPrefix(s string) string {
	if len(s) >= 5 && strings.EqualFold(s[:5], "git::") {
		return s[5:]
	}
	return s
}

// Parse reads a URL for which IsRemote is true.
func Parse(raw string) (Location, error) {
	l, err := parse(raw)
	if err != nil {
		return Location{}, fmt.Errorf("%q: %w", redact.URL(raw), err)
	}
	return l, nil
}

func parse(raw string) (Location, error) {
	address, query, _ := strings.Cut(trimGitPrefix(raw), "?")
	host, rest, err := splitHost(address)
	if err != nil {
		return Location{}, err
	}
	var l Location
	marked := l.splitRepo(host, rest)
	if !marked && strings.HasPrefix(strings.ToLower(raw), "http") && hasScheme.MatchString(raw) {
		l.File = host + rest + raw[len(address):]
	}
	l.readQuery(query)
	switch {
	case !fs.ValidPath(l.Path):
		return l, errors.New("its path leaves the repository")
	case l.Repo == "" && l.File == "":
		return l, errors.New("it names no repository; write REPO//PATH?ref=REF")
	}
	return l, nil
}

// String spells a place in a repository, in the way that has only one reading.
func (l Location) String() string {
	var query []string
	if l.Ref != "" {
		query = append(query, "ref="+strings.NewReplacer("%", "%25", "&", "%26", ";", "%3B").Replace(l.Ref))
	}
	if l.Timeout > 0 {
		query = append(query, "timeout="+l.Timeout.String())
	}
	if l.NoSubmodules {
		query = append(query, "submodules=false")
	}
	address := l.Repo + "//" + l.Path
	if l.Path == "." {
		address = l.Repo + "//"
		if bare, _ := parse(l.Repo); bare.Repo == l.Repo && (bare.File == "" || l.Ref != "") {
			address = l.Repo
		}
	}
	return strings.TrimSuffix(address+"?"+strings.Join(query, "&"), "?")
}

// splitHost returns everything up to the repository's path, with its separator, and the rest.
func splitHost(address string) (host, rest string, err error) {
	if strings.ContainsFunc(address, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return "", "", errors.New("it holds a control character")
	}
	if m := scpStyle.FindStringSubmatch(address); m != nil {
		return m[1] + ":", m[2], nil
	}
	if gitHub.MatchString(address) {
		return "https://github.com/", address[len("github.com/"):], nil
	}
	scheme, rest, _ := strings.Cut(address, "://")
	switch scheme = strings.ToLower(scheme); scheme {
	case "https", "http", "ssh":
	case "file":
		return "", "", errors.New("a file:// URL leaves the workspace; use a relative path inside it, or serve the repository")
	default:
		return "", "", errors.New("only https, http and ssh URLs can be used here")
	}
	authority, rest, _ := strings.Cut(rest, "/")
	// kustomize lets a colon stand for the slash after github.com.
	user := authority[:strings.LastIndex(authority, "@")+1]
	if name, owner, ok := strings.Cut(authority[len(user):], ":"); ok && strings.EqualFold(name, "github.com") && strings.Trim(owner, "0123456789") != "" {
		authority, rest = user+"github.com", owner+"/"+rest
	}
	if u, err := url.Parse(scheme + "://" + authority); err != nil || u.Hostname() == "" || strings.Contains(authority, "#") {
		return "", "", errors.New("its host is not valid")
	}
	return scheme + "://" + authority + "/", rest, nil
}

// splitRepo fills Repo and Path, and says whether a marker divided them. Without one, the repository is OWNER/NAME.
func (l *Location) splitRepo(host, rest string) (marked bool) {
	var repo, inside string
	for _, marker := range repoMarkers {
		if m := marker.FindStringSubmatch(rest); m != nil {
			repo, inside, marked = m[1], m[2], true
			break
		}
	}
	if !marked {
		parts := strings.SplitN(rest, "/", 3)
		repo = strings.Join(parts[:min(2, len(parts))], "/")
		inside = rest[len(repo):]
	}
	if repo = strings.TrimRight(repo, "/"); repo != "" {
		l.Repo = host + repo
	}
	l.Path = path.Clean(strings.TrimLeft(inside, "/"))
	return marked
}

func (l *Location) readQuery(query string) {
	// A ref cannot hold a space, so a plus is a plus, as in v1.0.0+k3s1.
	values, _ := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B"))
	l.Ref = values.Get("ref")
	if l.Ref == "" {
		l.Ref = values.Get("version")
	}
	if seconds, err := strconv.ParseUint(values.Get("timeout"), 10, 31); err == nil {
		l.Timeout = time.Duration(seconds) * time.Second
	} else if d, err := time.ParseDuration(values.Get("timeout")); err == nil && d > 0 {
		l.Timeout = d
	}
	if wanted, err := strconv.ParseBool(values.Get("submodules")); err == nil {
		l.NoSubmodules = !wanted
	}
}

// The URLs under which forges publish a tag's files. The groups are the host, the repository and the tag.
var taggedFiles = []*regexp.Regexp{
	regexp.MustCompile(`^(https?://[^/]+)/(.+?)/-/(?:raw|releases)/([^/]+)/`),
	regexp.MustCompile(`^(https://raw\.githubusercontent\.com)/([^/]+/[^/]+)/(?:refs/(?:tags|heads)/)?([^/]+)/`),
	regexp.MustCompile(`^(https?://[^/]+)/(.+?/[^/]+)/(?:releases/download|raw(?:/refs/tags|/refs/heads|/tag|/branch)?)/([^/]+)/`),
}

// Tagged returns the repository and ref that a release's or raw file's URL belongs to, or "".
func Tagged(file string) (repo, ref string) {
	for _, pattern := range taggedFiles {
		if m := pattern.FindStringSubmatch(file); m != nil {
			ref, _ = url.PathUnescape(m[3])
			return strings.Replace(m[1], "raw.githubusercontent.com", "github.com", 1) + "/" + m[2], ref
		}
	}
	return "", ""
}
