package bundle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"example.com/kubectl-addons/internal/login"
)

const (
	attempts   = 3
	stallLimit = 2 * time.Minute
)

// downloader streams blobs into their regions of the archive. It speaks HTTP itself, because the
// registry client cannot start in the middle of a blob.
type downloader struct {
	file     *os.File
	meter    *meter
	resuming bool
	resumed  atomic.Int64
}

// transfer is one blob on its way. Writing to it appends to the blob.
type transfer struct {
	file  *os.File
	to    region
	gauge gauge
	hash  hash.Hash
	// have counts the bytes in place, and kept those of them that an earlier run wrote.
	have, kept int64
}

func (d *downloader) fill(ctx context.Context, to region, blob download) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t := &transfer{file: d.file, to: to, gauge: gauge{meter: d.meter}, hash: sha256.New()}
	if d.resuming {
		if err := t.resume(blob); err != nil {
			return err
		}
	}
	for failures := 0; !t.matches(blob); {
		before := t.have
		err := t.fetch(ctx, blob)
		if err == nil && !t.matches(blob) {
			err = errors.New("the content does not match its digest")
			t.restart()
		}
		// A slow, broken link may take many connections; only one that brings nothing counts.
		if err != nil && t.have <= before {
			failures++
		}
		if err != nil && (failures == attempts || ctx.Err() != nil) {
			return fmt.Errorf("fetching blob %s of %s: %w", blob.Digest, blob.image.Name, err)
		}
	}
	d.resumed.Add(t.kept)
	return nil
}

// resume takes up what the region holds. Unwritten bytes read as zero, so no record of progress is
// needed, and the digest catches a wrong guess.
func (t *transfer) resume(blob download) error {
	n, err := written(t.file, t.to)
	if err != nil {
		return err
	}
	// A finished blob may itself end in zeros.
	for _, length := range []int64{t.to.size, n} {
		t.restart()
		t.have, err = io.Copy(t.hash, region{t.to.offset, length}.reader(t.file))
		if err != nil || t.matches(blob) {
			break
		}
	}
	t.kept = t.have
	t.gauge.set(t.have)
	return err
}

func (t *transfer) matches(blob download) bool {
	return t.have == t.to.size && hex.EncodeToString(t.hash.Sum(nil)) == blob.Digest.Hex
}

func (t *transfer) restart() {
	t.hash.Reset()
	t.have, t.kept = 0, 0
	t.gauge.set(0)
}

func (t *transfer) Write(p []byte) (int, error) {
	n, err := t.file.WriteAt(p, t.to.offset+t.have)
	t.hash.Write(p[:n])
	t.have += int64(n)
	t.gauge.set(t.have)
	return n, err
}

// fetch asks for the rest of the blob, and returns nil once the region is full.
func (t *transfer) fetch(ctx context.Context, blob download) error {
	if t.have == t.to.size {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("no data for %s", stallLimit)) })
	defer stall.Stop()
	response, err := blob.get(ctx, t.have)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// Not every registry serves ranges.
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		t.restart()
	}
	err = transport.CheckError(response, http.StatusOK, http.StatusPartialContent)
	for err == nil && t.have < t.to.size {
		stall.Reset(stallLimit)
		_, err = io.CopyN(t, response.Body, min(t.to.size-t.have, 256<<10))
	}
	return err
}

func (blob download) get(ctx context.Context, offset int64) (*http.Response, error) {
	auth, err := authn.Resolve(ctx, login.Keychain(), blob.from)
	if err != nil {
		return nil, err
	}
	authorized, err := transport.NewWithContext(ctx, blob.from.Registry, auth, blob.web, []string{blob.from.Scope(transport.PullScope)})
	if err != nil {
		return nil, err
	}
	location := url.URL{Scheme: blob.from.Scheme(), Host: blob.from.RegistryStr(), Path: "/v2/" + blob.from.RepositoryStr() + "/blobs/" + blob.Digest.String()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, err
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, blob.Size-1))
	}
	response, err := (&http.Client{Transport: authorized}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// After a redirect, the URL holds a signature.
		err = failed.Err
	}
	return response, err
}
