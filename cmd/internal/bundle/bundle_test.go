package bundle

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/testkit/testenv"
	"example.com/kubectl-addons/internal/testkit/upstream"
	"example.com/kubectl-addons/lock"
	"example.com/kubectl-addons/manifests"
)

const objectFile = "manifests/addon/app/configmap.yaml"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// site is a vendored workspace beside the registry that its images come from.
type site struct {
	*upstream.Fixture
	t         *testing.T
	dir, file string
}

func newSite(t *testing.T) *site {
	return &site{upstream.New(t), t, t.TempDir(), filepath.Join(t.TempDir(), "bundle.tar")}
}

func (s *site) vendor(images ...lock.Image) {
	const content = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}\n"
	testenv.WriteFiles(s.t, s.dir, map[string]string{
		"addons.yaml": "{apiVersion: kubectl-addons/v1, kind: AddonSet, addons: [{name: app, source: {manifests: [app.yaml]}}]}",
		objectFile:    content, "secrets.env": "PASSWORD=hunter2",
	})
	set := must(manifests.OpenDir(s.dir)).Set
	entry := set.LockEntry(set.Addons[0])
	entry.Images, entry.Files = images, []lock.File{{Path: objectFile, Hash: lock.Hash([]byte(content))}}
	testenv.WriteFiles(s.t, s.dir, map[string]string{lock.FileName: string(must((&lock.Lock{Addons: []lock.Addon{entry}}).Encode()))})
}

// image pushes an index of that many images, or for 0 a lone one.
func (s *site) image(ref string, platforms int64) lock.Image {
	var content remote.Taggable = must(random.Image(100, 1))
	if platforms > 0 {
		content = must(random.Index(100, 2, platforms))
	}
	return lock.Image{Name: ref, Digest: s.Must(s.Push(ref, content))}
}

func (s *site) create(ctx context.Context) (*Created, error) {
	return Create(ctx, must(manifests.OpenDir(s.dir)), s.file, CreateOptions{Mirrors: must(mirror.Parse(s.Mirrors()))})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// privateRegistry returns its address, and a count of the uploads since the last call.
func privateRegistry(t *testing.T) (string, func() int) {
	var mu sync.Mutex
	uploads, handler := 0, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			mu.Lock()
			uploads++
			mu.Unlock()
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), func() (n int) {
		mu.Lock()
		defer mu.Unlock()
		n, uploads = uploads, 0
		return n
	}
}

func TestRoundTrip(t *testing.T) {
	s := newSite(t)
	images := []lock.Image{
		s.image("busybox:1", 3),
		s.image("registry.example.com:5000/team/app:v2", 0),
		{Name: "quay.io/untagged", Digest: s.image("quay.io/untagged:x", 0).Digest},
	}
	s.vendor(images...)
	must(s.create(t.Context()))
	first := must(os.ReadFile(s.file))
	must(s.create(t.Context()))
	if !bytes.Equal(first, must(os.ReadFile(s.file))) {
		t.Error("a second bundle has other bytes")
	}
	s.Close()

	b := must(Open(s.file))
	defer b.Close()
	must(fs.ReadFile(b.Workspace().FS, objectFile))
	if _, err := fs.Stat(b.Workspace().FS, "secrets.env"); err == nil {
		t.Error("a file that install does not read is in the bundle")
	}
	address, uploads := privateRegistry(t)
	var done, total int64
	pushed := must(b.Push(t.Context(), address+"/air/gap", PushOptions{Progress: func(d, t int64) { done, total = d, t }}))
	if done != total || total == 0 || uploads() == 0 {
		t.Errorf("progress ended at %d of %d", done, total)
	}
	for _, image := range images {
		moved := must(mirror.Parse(pushed.Mirrors)).Image(image.Name)
		if !strings.HasPrefix(moved, address+"/air/gap/") {
			t.Fatalf("%s is relocated to %s", image.Name, moved)
		}
		if !strings.Contains(image.Name, ":") {
			moved += "@" + image.Digest
		}
		got := must(remote.Get(must(name.ParseReference(moved))))
		if got.Digest.String() != image.Digest {
			t.Errorf("%s has digest %s, want %s", moved, got.Digest, image.Digest)
		}
		if got.MediaType.IsIndex() {
			if err := validate.Index(must(got.ImageIndex())); err != nil {
				t.Error(err)
			}
		} else if err := validate.Image(must(got.Image())); err != nil {
			t.Error(err)
		}
	}
	must(b.Push(t.Context(), address+"/air/gap/", PushOptions{}))
	if uploads() != 0 {
		t.Error("a second push sent layers again")
	}
	for _, destination := range []string{"addons", "team/addons", "http://" + address, address + "/a:tag", "me:hunter2@" + address} {
		_, err := b.Push(t.Context(), destination, PushOptions{})
		wantError(t, err, "must be REGISTRY or REGISTRY/PREFIX")
	}
}

func TestOtherToolsReadAndRepackIt(t *testing.T) {
	s := newSite(t)
	s.vendor(s.image("busybox:1", 2))
	must(s.create(t.Context()))
	dir, tar := t.TempDir(), testenv.Tool(t, "tar")
	must(exec.Command(tar, "-xf", s.file, "-C", dir).Output())
	index := must(layout.ImageIndexFromPath(dir))
	root := must(index.IndexManifest()).Manifests[0]
	if err := validate.Index(must(index.ImageIndex(root.Digest))); err != nil || root.Annotations[refAnnotation] != "docker.io/library/busybox:1" {
		t.Errorf("%v: %v", root.Annotations, err)
	}
	must(exec.Command(tar, "-cf", s.file, "-C", dir, ".").Output())
	must(Open(s.file)).Close()

	if err := os.Remove(filepath.Join(dir, blobPath(must(must(index.ImageIndex(root.Digest)).IndexManifest()).Manifests[1].Digest))); err != nil {
		t.Fatal(err)
	}
	must(exec.Command(tar, "-cf", s.file, "-C", dir, ".").Output())
	_, err := Open(s.file)
	wantError(t, err, "it lacks blobs/")
}

func TestAnyDamageIsRefused(t *testing.T) {
	s := newSite(t)
	s.vendor(s.image("busybox:1", 0))
	must(s.create(t.Context()))
	good := must(os.ReadFile(s.file))
	open := func(data []byte) error {
		testenv.WriteFiles(t, s.dir, map[string]string{"damaged.tar": string(data)})
		b, err := Open(filepath.Join(s.dir, "damaged.tar"))
		if err == nil {
			b.Close()
		}
		return err
	}
	for at := 0; at < len(good); at += 23 {
		flipped := bytes.Clone(good)
		flipped[at] ^= 0x41
		// Tar gives no meaning to the byte after a header's checksum.
		if open(flipped) == nil && at%tarBlock != 155 {
			t.Errorf("accepted with byte %d changed", at)
		}
		if open(good[:at]) == nil {
			t.Errorf("accepted when cut to %d bytes", at)
		}
	}
	wantError(t, open(good[:len(good)/2]), "cut short")
	wantError(t, open(bytes.Replace(good, []byte("kubectl-addons/v1"), []byte("kubectl-addons/v2"), 1)), "upgrade kubectl-addons")
}

// withLayer vendors an image of one layer, which ends in zeros as an uncompressed tar does.
func (s *site) withLayer() (content []byte, path string) {
	content = append(bytes.Repeat([]byte("layer"), 200_000), make([]byte, 1024)...)
	image := must(mutate.AppendLayers(upstream.Artifact(types.OCIConfigJSON), static.NewLayer(content, types.OCIUncompressedLayer)))
	s.vendor(lock.Image{Name: "big:1", Digest: s.Must(s.Push("big:1", image))})
	return content, "/blobs/" + digestOf(content).String()
}

func TestResumesInsideALayer(t *testing.T) {
	const cut = 600_000
	for _, spoil := range []bool{false, true} {
		s := newSite(t)
		content, path := s.withLayer()
		s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, path) {
				return false
			}
			if r.Header.Get("Range") != "" {
				w.WriteHeader(http.StatusForbidden)
				return true
			}
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			_, _ = w.Write(content[:cut])
			return true
		})
		_, err := s.create(t.Context())
		wantError(t, err, "again to resume")
		if _, err := os.Stat(s.file); err == nil {
			t.Fatal("an unfinished bundle has the final name")
		}
		want, wantResumed := fmt.Sprintf("[bytes=%d-%d]", cut, len(content)-1), true
		if spoil {
			partial := bytes.Replace(must(os.ReadFile(s.file+".partial")), []byte("layerlayer"), []byte("LAYERLAYER"), 1)
			testenv.WriteFiles(t, filepath.Dir(s.file), map[string]string{"bundle.tar.partial": string(partial)})
			want, wantResumed = strings.Replace(want, "]", " ]", 1), false
		}
		ranges := make(chan string, 10)
		s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, path) {
				return false
			}
			ranges <- r.Header.Get("Range")
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
			return true
		})
		created := must(s.create(t.Context()))
		var got []string
		for len(ranges) > 0 {
			got = append(got, <-ranges)
		}
		if fmt.Sprint(got) != want || created.ResumedBytes >= cut != wantResumed {
			t.Errorf("asked for %q, want %s; resumed %d bytes", got, want, created.ResumedBytes)
		}
		must(Open(s.file)).Close()
	}
}

func TestFinishedLayersAreNotFetchedAgain(t *testing.T) {
	s := newSite(t)
	s.withLayer()
	must(s.create(t.Context()))
	if err := os.Rename(s.file, s.file+".partial"); err != nil {
		t.Fatal(err)
	}
	s.Requests()
	must(s.create(t.Context()))
	if requests := fmt.Sprint(s.Requests()); strings.Contains(requests, "/blobs/") {
		t.Error(requests)
	}
}

func TestCreateRefuses(t *testing.T) {
	s := newSite(t)
	content, path := s.withLayer()
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, path) {
			return false
		}
		_, _ = w.Write(bytes.ToUpper(content))
		return true
	})
	_, err := s.create(t.Context())
	wantError(t, err, "does not match its digest")

	s.vendor(lock.Image{Name: "gone:1", Digest: digestOf(nil).String()})
	_, err = s.create(t.Context())
	wantError(t, err, "reading docker.io/library/gone:1@")

	testenv.WriteFiles(t, s.dir, map[string]string{objectFile: "edited"})
	_, err = s.create(t.Context())
	wantError(t, err, "differs from addons.lock")

	s.file = filepath.Join(s.dir, "addons.yaml")
	_, err = s.create(t.Context())
	wantError(t, err, "exists and is no bundle")
}

func TestOneTagWithTwoDigests(t *testing.T) {
	s := newSite(t)
	images := []lock.Image{s.image("app:1", 0), s.image("app:1", 0)}
	s.vendor(images...)
	must(s.create(t.Context()))
	b := must(Open(s.file))
	defer b.Close()
	address, _ := privateRegistry(t)
	if pushed := must(b.Push(t.Context(), address, PushOptions{})); len(pushed.Warnings) != 1 {
		t.Errorf("warnings: %q", pushed.Warnings)
	}
	for _, image := range images {
		must(remote.Head(must(name.ParseReference(address + "/docker.io/library/app@" + image.Digest))))
	}
}

func TestCreateWaitsAsLongAsTheRegistryAsks(t *testing.T) {
	s := newSite(t)
	s.vendor(s.image("example.test/app:v1", 0))
	var mu sync.Mutex
	refusals := map[string]int{}
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		refusals[r.URL.Path]++
		if refusals[r.URL.Path] > 5 {
			return false
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	must(s.create(t.Context()))
}

func TestAnEnvironmentsValueForAFactStaysBindingInABundle(t *testing.T) {
	w := must(openEnvironment(fstest.MapFS{manifests.SetFile: {Data: []byte(`{apiVersion: kubectl-addons/v1, kind: AddonSet,
  addons: [{name: app, source: {manifests: [x]}, variables: {PODS: {fromCluster: podCIDR}, DNS: {fromCluster: dnsAddress, default: 10.0.0.10}}}],
  environments: [{name: prod, addons: [{name: app, variables: {PODS: 10.1.0.0/16}}]}]}`)}}, "prod"))
	app := must(openEnvironment(fstest.MapFS{manifests.SetFile: {Data: must(portableSet(w))}}, "prod")).Set.Addons[0]
	if pods := app.Variables["PODS"]; !app.Overrides("PODS") || app.Overrides("DNS") || pods.FromCluster != "podCIDR" || *pods.Default != "10.1.0.0/16" {
		t.Errorf("the bundle has %+v", app)
	}
}
