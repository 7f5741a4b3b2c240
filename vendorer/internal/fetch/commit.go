package fetch

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/vendorer/internal/tree"
)

// Commit is one fetched commit.
type Commit struct {
	pack *pack
	root plumbing.Hash
}

func openCommit(data []byte, id plumbing.Hash) (*Commit, error) {
	p, err := openPack(data)
	if err != nil {
		return nil, err
	}
	o, err := p.object(id)
	if err != nil {
		return nil, err
	}
	first, _, _ := bytes.Cut(o.data, []byte("\n"))
	root, ok := bytes.CutPrefix(first, []byte("tree "))
	if o.kind != plumbing.CommitObject || !ok {
		return nil, fmt.Errorf("%s is a %s, not a commit", id, o.kind)
	}
	return &Commit{pack: p, root: plumbing.NewHash(string(root))}, nil
}

// Submodule returns the top folder of a commit of another repository.
type Submodule func(repo, commit string) (*tree.Node, error)

// Root returns the commit's top folder. repo is where it came from, since a submodule's URL may be relative.
// A submodule is opened only when a path leads into it.
func (c *Commit) Root(repo string, open Submodule) *tree.Node {
	t := &tree.Tree{Origin: redact.URL(repo)}
	t.Root = c.folder(c.root, ".", func(dir, commit string) (map[string]*tree.Node, error) {
		address, err := submoduleURL(t, repo, dir)
		if err != nil {
			return nil, err
		}
		top, err := open(address, commit)
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", t.Describe(dir), err)
		}
		return top.List()
	})
	return t.Root
}

func (c *Commit) folder(id plumbing.Hash, dir string, submodule func(dir, commit string) (map[string]*tree.Node, error)) *tree.Node {
	return &tree.Node{List: sync.OnceValues(func() (map[string]*tree.Node, error) {
		o, err := c.pack.object(id)
		if err != nil {
			return nil, err
		}
		children := map[string]*tree.Node{}
		for rest := o.data; len(rest) > 0; rest = rest[len(id):] { // each entry is MODE NAME\0HASH
			var entry []byte
			if entry, rest, _ = bytes.Cut(rest, []byte{0}); len(rest) < len(id) {
				return nil, fmt.Errorf("git tree %s is malformed", id)
			}
			mode, name, _ := strings.Cut(string(entry), " ")
			child, inside := plumbing.Hash(rest[:len(id)]), path.Join(dir, name)
			switch strings.TrimLeft(mode, "0") {
			case "40000":
				children[name] = c.folder(child, inside, submodule)
			case "160000":
				children[name] = &tree.Node{List: sync.OnceValues(func() (map[string]*tree.Node, error) { return submodule(inside, child.String()) })}
			default:
				children[name] = &tree.Node{Symlink: mode == "120000", Read: func() ([]byte, error) {
					o, err := c.pack.object(child)
					return o.data, err
				}}
			}
		}
		return children, nil
	})}
}

func submoduleURL(t *tree.Tree, repo, dir string) (string, error) {
	// Read without following a symlink, which could lead back into the submodule.
	top, err := t.Root.List()
	modules := config.New()
	if file := top[".gitmodules"]; err == nil && file != nil && file.Read != nil {
		var data []byte
		if data, err = file.Read(); err == nil {
			err = config.NewDecoder(bytes.NewReader(data)).Decode(modules)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", t.Describe(".gitmodules"), err)
	}
	for _, module := range modules.Section("submodule").Subsections {
		if path.Clean(module.Option("path")) != dir {
			continue
		}
		address := module.Option("url")
		if host, rest, err := splitHost(repo); err == nil && strings.HasPrefix(address, ".") {
			address = host + path.Join("/", rest, address)[1:]
		}
		return address, nil
	}
	return "", fmt.Errorf("%s is a submodule that .gitmodules does not list", t.Describe(dir))
}
