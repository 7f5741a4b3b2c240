package redact

import "regexp"

var (
	userInfo = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.:-]*://)[^/]*@`)
	// A password with a slash in it makes the URL invalid, and the error that says so must not show it.
	brokenLogin = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.:-]*://)[^/:\[]*:\d*[^/\d][^@]*@`)
	sshPassword = regexp.MustCompile(`^((?i:git::)?(?i:ssh)://[^/:@]*)(:[^/]*)?@`)
	secretParam = regexp.MustCompile(`(?i)([?&][^=&]*(?:token|sig|key|secret|pass|credential|auth)[^=&]*=)[^&]*`)
	urlInText   = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"]+`)
)

// URL removes credentials from a URL. What it returns is fit for the lock and for messages.
func URL(u string) string {
	if sshPassword.MatchString(u) {
		u = sshPassword.ReplaceAllString(u, "$1@") // the user is part of the address
	} else {
		u = brokenLogin.ReplaceAllString(userInfo.ReplaceAllString(u, "$1"), "$1")
	}
	return secretParam.ReplaceAllString(u, "${1}REDACTED")
}

// URLsIn removes credentials from every URL in a text that a library wrote.
func URLsIn(text string) string { return urlInText.ReplaceAllStringFunc(text, URL) }
