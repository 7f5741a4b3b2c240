package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"example.com/kubectl-addons/internal/login"
	"example.com/kubectl-addons/internal/redact"
)

// Download returns what is at an http(s) URL now.
func (c *Client) Download(ctx context.Context, address string) ([]byte, error) {
	return c.downloads.Get(address, func() ([]byte, error) {
		return limited(ctx, c, 0, address, func(ctx context.Context) ([]byte, error) {
			if redact.Incomplete(address) {
				return nil, errors.New("this is a URL as the lock stores it, without its secret; write the whole URL in addons.yaml or in your catalog")
			}
			v, err := c.newVisit(c.mirrored(address))
			if err != nil {
				return nil, err
			}
			response, err := v.do(ctx, v.start, nil)
			if err != nil {
				return nil, err
			}
			defer response.Body.Close()
			if response.ContentLength > maxDownload {
				return nil, tooLarge(maxDownload)
			}
			return readAll(response.Body, maxDownload)
		})
	})
}

// mirrored returns whom to ask. A URL's credentials are for its own host, so a mirror does not get them.
func (c *Client) mirrored(address string) string {
	bare := redact.WithoutLogin(address)
	if mirrored := c.mirrors.URL(bare); mirrored != bare {
		return mirrored
	}
	return address
}

// visit is a series of requests for one source.
type visit struct {
	// start is the source's URL, without its login.
	start string
	login *login.Visit
}

func (c *Client) newVisit(address string) (*visit, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("not a valid https or http URL")
	}
	bare := *u
	bare.User = nil
	return &visit{start: bare.String(), login: login.NewVisit(c.transport, u)}, nil
}

// do sends a GET, or with a body git's POST, and returns only a successful response.
// The user's stored credentials are looked up when a server asks for them.
func (v *visit) do(ctx context.Context, address string, body []byte) (*http.Response, error) {
	response, err := v.send(ctx, address, body)
	var noLogin error
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		var found bool
		found, noLogin = v.login.UseStored(ctx, response.Request.URL)
		if found {
			_ = response.Body.Close()
			response, err = v.send(ctx, address, body)
		}
	}
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	_ = response.Body.Close()
	return nil, statusError{code: response.StatusCode, host: response.Request.URL.Host, noLogin: noLogin}
}

func (v *visit) send(ctx context.Context, address string, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("not a valid https or http URL")
	}
	r.Header.Set("User-Agent", userAgent)
	if strings.HasSuffix(r.URL.Path, "gz") {
		// Some servers label an archive as gzip-encoded, and Go would then unpack it.
		r.Header.Set("Accept-Encoding", "identity")
	}
	if body != nil {
		r.Method = http.MethodPost
		r.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		r.Header.Set("Accept", "application/x-git-upload-pack-result")
	}
	if strings.HasSuffix(r.URL.Path, "/info/refs") || body != nil {
		// Some hosts speak git's protocol only to an agent of this form.
		r.Header.Set("User-Agent", "git/"+userAgent)
	}
	response, err := (&http.Client{Transport: v.login, CheckRedirect: checkRedirect}).Do(r)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the wrapper quotes the URL, query and all
	}
	return response, err
}

const userAgent = "kubectl-addons"

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) >= 10:
		return errors.New("more than 10 redirects")
	case earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("refused a redirect from https to plain http on %s", next.URL.Host)
	}
	return nil
}

type statusError struct {
	code int
	host string
	// noLogin says why no stored login could be tried.
	noLogin error
}

func (e statusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.host, e.code, http.StatusText(e.code))
	if e.noLogin != nil {
		return text + "; " + e.noLogin.Error()
	}
	if e.code == http.StatusUnauthorized || e.code == http.StatusForbidden {
		text += "; if the name is right, store credentials for that host in a git credential helper, ~/.netrc or `helm repo add`"
	}
	return text
}

func (e statusError) Is(target error) bool {
	return target == ErrNotFound && e.code >= 400 && e.code < 500 && e.code != http.StatusTooManyRequests
}
