// Package login finds the user's credentials, and decides which may go to which URL:
//
//   - A login goes only to the scheme, host and port that were asked for, and never after a redirect to another.
//   - A stored login is not sent over plain HTTP, except on loopback.
//
// [Visit] holds downloads, Helm repositories and git to that, and [Registry] holds registries to it.
package login

import (
	"net"
	"net/url"
	"strings"
)

// SameOrigin reports whether a login for one URL is also for the other.
func SameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// confidential reports whether a request to u is hidden from the network.
func confidential(u *url.URL) bool {
	host := u.Hostname()
	return u.Scheme == "https" || host == "localhost" || net.ParseIP(host).IsLoopback()
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }
