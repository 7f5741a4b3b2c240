// Package redact keeps secrets out of what is printed or stored: the credentials in URLs, and the values of secret variables.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mask stands in for a secret value.
const Mask = "***"

// Redactor masks known values in text. The zero value knows none. It is safe for concurrent use.
type Redactor struct {
	mu        sync.Mutex
	spellings []string
}

// Hide adds a value, in every spelling that a server or a log gives it.
func (r *Redactor) Hide(secret string) {
	quoted := strconv.Quote(secret)
	asJSON, _ := json.Marshal(secret) // a string always encodes
	spellings := []string{
		secret,
		quoted[1 : len(quoted)-1],
		string(asJSON[1 : len(asJSON)-1]),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	}
	// Logs come a line at a time.
	spellings = append(spellings, strings.Split(secret, "\n")...)
	spellings = slices.DeleteFunc(spellings, func(s string) bool { return strings.TrimSpace(s) == "" })

	r.mu.Lock()
	defer r.mu.Unlock()
	r.spellings = append(r.spellings, spellings...)
	// A short secret may be part of a longer one, which must go first.
	slices.SortFunc(r.spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Redact returns text with every hidden value masked.
func (r *Redactor) Redact(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, spelling := range r.spellings {
		text = strings.ReplaceAll(text, spelling, Mask)
	}
	return text
}
