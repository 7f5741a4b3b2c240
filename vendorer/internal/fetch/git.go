package fetch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/internal/suggest"
)

// How far back to look for a commit before fetching a repository's whole history.
const deeperFetch = 100

var fullCommit = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsCommit says whether ref is a commit written in full.
func IsCommit(ref string) bool { return fullCommit.MatchString(ref) }

// Refs is a repository's tags and branches.
type Refs struct {
	repo   string
	remote gitRemote
	listed *packp.AdvRefs
}

// Refs lists the repository, in one request.
func (c *Client) Refs(ctx context.Context, l Location) (*Refs, error) {
	return c.listings.Get(strings.TrimSuffix(l.Repo, ".git"), func() (*Refs, error) {
		return limited(ctx, c, l.Timeout, l.Repo, func(ctx context.Context) (*Refs, error) {
			remote, err := c.gitRemote(l.Repo)
			if err != nil {
				return nil, err
			}
			listed, err := remote.list(ctx)
			return &Refs{repo: redact.URL(l.Repo), remote: remote, listed: listed}, err
		})
	})
}

// gitRemote applies mirrors. One for a host's https URLs stands in for its ssh URLs too.
func (c *Client) gitRemote(repo string) (gitRemote, error) {
	spellings := []string{repo}
	if s, ok := parseSSH(repo); ok {
		path := "/" + strings.TrimPrefix(s.path, "/")
		spellings = append(spellings, "ssh://"+s.user+"@"+s.host+path, s.user+"@"+s.host+":"+path, "https://"+s.host+path)
	}
	address := c.mirrored(repo)
	for _, spelling := range spellings {
		if mirrored := c.mirrors.URL(spelling); mirrored != spelling {
			address = mirrored
			break
		}
	}
	if s, ok := parseSSH(address); ok {
		return s, nil
	}
	v, err := c.newVisit(address)
	if err != nil {
		return nil, err
	}
	return &httpRemote{visit: v, url: v.start}, nil
}

// Tags returns the names of the tags, sorted.
func (r *Refs) Tags() []string { return r.names("refs/tags/") }

// Has reports whether ref is a tag or a branch.
func (r *Refs) Has(ref string) bool {
	_, _, ok := r.find(ref)
	return ok
}

// DefaultBranch returns "" if the server does not say which it is.
func (r *Refs) DefaultBranch() string {
	for _, link := range r.listed.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:refs/heads/"); ok {
			return branch
		}
	}
	return ""
}

func (r *Refs) names(prefix string) []string {
	var names []string
	for name := range r.listed.References {
		if short, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, short)
		}
	}
	slices.Sort(names)
	return names
}

// Resolve returns the commit that a ref points at, through an annotated tag if need be.
func (r *Refs) Resolve(ref string) (string, error) {
	if _, commit, ok := r.find(ref); ok {
		return commit.String(), nil
	}
	hint := suggest.Hint(ref, append(r.Tags(), r.names("refs/heads/")...))
	if len(ref) >= 7 && fullCommit.MatchString(ref+strings.Repeat("0", max(0, 40-len(ref)))) {
		hint = "; a commit must be written with all 40 digits"
	}
	if ref == "" {
		return "", fmt.Errorf("%s has no default branch: add ?ref=TAG", r.repo)
	}
	return "", fmt.Errorf("%s has no tag or branch %q%s", r.repo, ref, hint)
}

// find returns the object that the server listed for ref, and its commit.
func (r *Refs) find(ref string) (listed, commit plumbing.Hash, ok bool) {
	if (ref == "" || ref == "HEAD") && r.listed.Head != nil {
		return *r.listed.Head, *r.listed.Head, true
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} { // git's own order
		if listed, ok = r.listed.References[prefix+ref]; ok {
			if commit, peeled := r.listed.Peeled[prefix+ref]; peeled {
				return listed, commit, true
			}
			return listed, listed, true
		}
	}
	return listed, commit, false
}

// Commit returns exactly that commit, from the cache or else from the repository. l.Ref says where to look for it.
func (c *Client) Commit(ctx context.Context, l Location, id string) (*Commit, error) {
	if !IsCommit(id) {
		return nil, fmt.Errorf("%s: %q is not a commit", redact.URL(l.Repo), id)
	}
	return c.commits.Get(strings.TrimSuffix(l.Repo, ".git")+" "+id, func() (*Commit, error) {
		if commit, err := openCommit(c.Cache.read("git", id), plumbing.NewHash(id)); err == nil {
			return commit, nil
		}
		refs, err := c.Refs(ctx, l)
		if err != nil {
			return nil, err
		}
		commit, err := limited(ctx, c, l.Timeout, l.Repo, func(ctx context.Context) (*Commit, error) {
			return refs.fetch(ctx, l.Ref, plumbing.NewHash(id))
		})
		if err == nil {
			c.Cache.write("git", id, commit.pack.data)
		}
		return commit, err
	})
}

// fetch asks for as little as will hold the commit.
func (r *Refs) fetch(ctx context.Context, ref string, id plumbing.Hash) (*Commit, error) {
	get := func(depth int, wants ...plumbing.Hash) (*Commit, error) {
		data, err := fetchPack(ctx, r.remote, r.listed.Capabilities, wants, depth)
		if err != nil {
			return nil, err
		}
		return openCommit(data, id)
	}
	listed, tip, known := r.find(ref)
	if known && tip == id {
		return get(1, listed)
	}
	// Servers refuse a commit that they did not list in many ways, so any failure leads on.
	if commit, err := get(1, id); err == nil {
		return commit, nil
	}
	if known {
		if commit, err := get(deeperFetch, listed); !errors.Is(err, errNoObject) {
			return commit, err
		}
	}
	everything := map[plumbing.Hash]bool{}
	for name, hash := range r.listed.References {
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			everything[hash] = true
		}
	}
	commit, err := get(0, slices.Collect(maps.Keys(everything))...)
	if errors.Is(err, errNoObject) {
		err = fmt.Errorf("commit %s is in no branch or tag; if its history was rewritten, review the change with `kubectl addons vendor --update`", id)
	}
	return commit, err
}
