package importer

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

var (
	// inert is text that holds no secret wherever it is: a switch, a file's path, or a reference to a value that is kept elsewhere.
	inert = regexp.MustCompile(`^(?:|(?i:true|false|null|none|nil)|(?:/[a-z0-9._-]+){2,}|(?:(?i:bearer|basic) )?(?:` +
		`\$\{\w+\}|\$\{env:\w+\}|\$\(\w+\)|\$[A-Z][A-Z_]*_[A-Z0-9_]+|\$__\w+\{[^{}]*\}|\$[a-z][\w-]*(?:[.:][a-zA-Z][\w-]*){2,}|\{\{(?s:.*)\}\}|<path:.*>))$`)

	privateKey = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY|"auths"\s*:|client-key-data:`)

	// The first group of each is the secret.
	secretPatterns = []*regexp.Regexp{
		regexp.MustCompile(`[A-Za-z][\w+.-]*://[^\s/:@"']*:([^\s/"']+|\d*[^\s\d/"',][^\s"']*)@[\w\[{$(]`),
		regexp.MustCompile(`[A-Za-z][\w+.-]*://([\w-]{20,})@`),
		regexp.MustCompile(`[\w-]+:([^\s"']+)@(?:tcp|unix)\(`),
		regexp.MustCompile(`https://(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|[\w.-]+\.office\.com/webhook\w*)/([^\s"']+)`),
		regexp.MustCompile(`[?&](?i:sig|signature|key|x-amz-signature)=([^\s&"']+)`),
		regexp.MustCompile(`\b(?:Bearer|Basic) +([\w.~+/-]*\d[\w.~+/-]{6,}=*)`),
		regexp.MustCompile(`\b((?:gh[pousr]_|github_pat_|glpat-|glrt-|glsa_|glc_|xox[abeprs]-|[sr]k_live_|sk-ant-|sk-proj-|hv[sb]\.|dop_v1_|npm_|dckr_pat_|tskey-|AGE-SECRET-KEY-|AIza)[\w-]{16,})`),
		regexp.MustCompile(`\b((?:AKIA|ASIA)[A-Z0-9]{16})\b`),
		regexp.MustCompile(`\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`),
		regexp.MustCompile(`(\$(?:2[abxy]|apr1|argon2\w*|[56])\$[\w./$=,+]{16,})`),
	}

	// assignment is the start of a setting in an embedded file, a flag or a query, and assigned its value.
	assignment = regexp.MustCompile(`([A-Za-z_][\w.-]*)(?:"?[ \t]*=[ \t]*|":[ \t]*|:[ \t]+)`)
	assigned   = regexp.MustCompile(`^(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|(\{\{.*\}\}|[^\s"'|>\[{][^\s"']*))`)
	// code is what a script or JSON assigns that is not text.
	code = regexp.MustCompile(`^(?:\$\(|\x60|\$[A-Z_]+(?:$|[\s;])|\$\{\w+\}|(?:true|false|null|\d{1,3})[,}])`)

	plainWords = regexp.MustCompile(`^[A-Za-z]+\d{0,2}(?:[ ./:_-]+[A-Za-z]*\d{0,4})*$|^[\d./:-]+$`)
	oneToken   = regexp.MustCompile(`^[\w+/=-]{20,}$`)
)

func isInert(text string) bool { return inert.MatchString(strings.TrimSpace(text)) }

// IsDistinctive reports a secret that no other text would contain by chance, as it would "postgres".
func IsDistinctive(text string) bool { return len(text) >= 8 && !plainWords.MatchString(text) }

func looksRandom(text string) bool { return oneToken.MatchString(text) && IsDistinctive(text) }

// looksSecret reports a text that is a secret as a whole, wherever it is.
func looksSecret(text string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(text)) // what is not base64 gives no match
	return privateKey.MatchString(text) || privateKey.Match(decoded)
}

// secretsIn returns the start and end of each secret inside a text, in order.
func secretsIn(text string) [][2]int {
	var spans [][2]int
	for _, pattern := range secretPatterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if !isInert(text[match[2]:match[3]]) {
				spans = append(spans, [2]int{match[2], match[3]})
			}
		}
	}
	for _, match := range assignment.FindAllStringSubmatchIndex(text, -1) {
		at := place{words: wordsOf(text[match[2]:match[3]])}
		start, end := valueAt(text, match[0], match[1])
		// Embedded files use a bare "key" for identifiers, which look as random as a secret.
		if !slices.Equal(at.words, []string{"key"}) && at.holdsSecret(text[start:end]) && !code.MatchString(text[start:end]) {
			spans = append(spans, [2]int{start, end})
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var joined [][2]int
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span[0] <= joined[last][1] {
			joined[last][1] = max(joined[last][1], span[1])
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

// valueAt returns the place of the value that is assigned to the key at an offset, without its quotes.
func valueAt(text string, key, value int) (start, end int) {
	match := assigned.FindStringSubmatchIndex(text[value:])
	if match == nil {
		return value, value
	}
	for group := 2; group < len(match); group += 2 {
		if match[group] >= 0 {
			start, end = value+match[group], value+match[group+1]
		}
	}
	// In a query or a connection string, what came before the key also ends its value.
	if key > 0 && start == value && strings.Contains("?&;", text[key-1:key]) {
		inner, _, _ := strings.Cut(text[start:end], strings.ReplaceAll(text[key-1:key], "?", "&"))
		end = start + len(inner)
	}
	// A setting with a line of its own may have spaces in its value.
	if before := strings.TrimRight(text[:key], " \t"); start == value && strings.Contains(text, "\n") && (before == "" || strings.HasSuffix(before, "\n")) {
		line, _, _ := strings.Cut(text[start:], "\n")
		line, _, _ = strings.Cut(line, " #")
		end = start + len(strings.TrimRight(line, " \t\r"))
	}
	return start, end
}
