package fetch

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/kubectl-addons/internal/mirror"
	"example.com/kubectl-addons/internal/testkit/upstream"
)

func clientOf(t *testing.T, up *upstream.Fixture) *Client {
	rules, _ := mirror.Parse(up.Mirrors())
	return New(Options{Mirrors: rules, CacheDir: t.TempDir()})
}

func TestThrottledAndDroppedRequestsAreRepeated(t *testing.T) {
	up := upstream.New(t)
	commit := up.Tag("o/r", "v1", map[string]string{"a": "1"})
	digest := up.Image("ghcr.io/o/a:1")
	var count atomic.Int32
	up.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		switch count.Add(1) % 3 {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}
		return false
	})
	c := clientOf(t, up)
	if _, err := c.Commit(t.Context(), Location{Repo: "https://github.com/o/r", Ref: "v1"}, commit); err != nil {
		t.Error(err)
	}
	if _, got, err := c.Manifest(t.Context(), Artifact{Repo: "ghcr.io/o/a", Tag: "1"}); got != digest {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEndlessDownloadIsCutOff(t *testing.T) {
	up := upstream.New(t)
	up.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		for block := make([]byte, 1<<20); ; {
			if _, err := w.Write(block); err != nil {
				return true
			}
		}
	})
	if _, err := clientOf(t, up).Download(t.Context(), "https://example.test/a.yaml"); err == nil || !strings.Contains(err.Error(), "limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
}
