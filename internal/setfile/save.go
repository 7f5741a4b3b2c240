package setfile

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/kubectl-addons/manifests"
)

// SchemaFile is where a new set looks for its JSON Schema.
const SchemaFile = "addons.schema.json"

// Schema is the JSON Schema of addons.yaml. `make schema` generates it from the types.
//
//go:embed addons.schema.json
var Schema string

// Save writes the draft, unless it is not a valid set. A new set gets the schema beside it.
func (d *Draft) Save() error {
	if _, err := manifests.Open(overlay{d.dir, d.data}); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(filepath.Join(d.dir, manifests.SetFile))
	if errors.Is(err, fs.ErrNotExist) {
		return d.create()
	} else if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return replace(path, d.data, info.Mode().Perm())
}

func (d *Draft) create() error {
	if err := os.MkdirAll(d.dir, 0o755); err != nil {
		return err
	}
	schema := filepath.Join(d.dir, SchemaFile)
	if _, err := os.Lstat(schema); err != nil {
		if err := replace(schema, []byte(Schema), 0o644); err != nil {
			return err
		}
	}
	return replace(filepath.Join(d.dir, manifests.SetFile), d.data, 0o644)
}

// replace goes through a rename, so that a full disk or a kill leaves the old file whole.
func replace(path string, data []byte, mode fs.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	err = errors.Join(err, f.Chmod(mode), f.Sync(), f.Close())
	if err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// overlay is a folder, which need not exist yet, with another addons.yaml.
type overlay struct {
	dir string
	set []byte
}

func (o overlay) Open(name string) (fs.File, error) { return os.OpenInRoot(o.dir, name) }

func (o overlay) ReadFile(name string) ([]byte, error) {
	if name == manifests.SetFile {
		return o.set, nil
	}
	return fs.ReadFile(struct{ fs.FS }{o}, name)
}
