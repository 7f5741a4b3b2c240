package redact

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// hidden stands in a URL for the value of a query parameter.
const hidden = "REDACTED"

var (
	userInfo = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.:-]*://)[^/]*@`)
	// A password with a slash in it makes the URL invalid, and the error that says so must not show it.
	brokenLogin = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.:-]*://)[^/:\[]*:\d*[^/\d][^@]*@`)
	sshPassword = regexp.MustCompile(`^((?i:git::)?(?i:ssh)://[^/:@]*)(:[^/]*)?@`)
	secretParam = regexp.MustCompile(`(?i)([?&][^=&]*(?:token|sig|key|secret|pass|credential|auth)[^=&]*=)[^&]*`)
	// Of a relative URL, such as a redirect's target, the query is enough. The punctuation of the sentence around a URL is not part of it.
	urlInText = regexp.MustCompile("(?:[A-Za-z][A-Za-z0-9+.-]*://|\\?)[^\\s\"]*[^\\s\"`',.:;)]")
	// A URL whose scheme is missing or misspelt is reported as a path. The slash tells it from a user such as oidc:me@corp.test.
	loginInPath = regexp.MustCompile(`[^\s"'/:@]+:[^\s"/@]+@([\w.-]+(?::\d+)?/)`)
	// These parameters of a request to the API server are copied from objects, where a secret variable may have been filled in.
	objectParam = regexp.MustCompile(`([?&](?:labelSelector|container)=)[^&"\s]*`)
)

// URL removes credentials from a URL, for a message. Two sources may look alike afterwards: see [SourceURL].
func URL(u string) string {
	if sshPassword.MatchString(u) {
		u = sshPassword.ReplaceAllString(u, "$1@") // the user is part of the address
	} else {
		u = brokenLogin.ReplaceAllString(WithoutLogin(u), "$1")
	}
	return secretParam.ReplaceAllString(u, "${1}"+hidden)
}

// SourceURL removes credentials from a URL that identifies a source, as in the lock. A parameter such as
// key= may choose the content as well as unlock it, so a hash of what was hidden takes its place.
// A user and password choose nothing, and leave no trace.
func SourceURL(u string) string {
	sum := sha256.Sum256([]byte(strings.Join(secretParam.FindAllString(u, -1), "")))
	return secretParam.ReplaceAllString(URL(u), fmt.Sprintf("${1}%s-%x", hidden, sum[:8]))
}

// Incomplete reports whether u has lost a query value to [URL] or [SourceURL], and so cannot be fetched.
func Incomplete(u string) bool { return strings.Contains(u, "="+hidden) }

// WithoutLogin removes only the user and password, which leaves a URL that can be fetched.
func WithoutLogin(u string) string { return userInfo.ReplaceAllString(u, "$1") }

// URLsIn removes credentials from every URL in a text that a library wrote.
func URLsIn(text string) string {
	return loginInPath.ReplaceAllString(urlInText.ReplaceAllStringFunc(text, URL), "$1")
}

// LogEntry removes what the URLs in an entry of client-go's log may give away.
func LogEntry(text string) string { return objectParam.ReplaceAllString(URLsIn(text), "${1}"+hidden) }
