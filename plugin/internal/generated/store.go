// Package generated decides what a kept chart's random strings, keys, certificates and clock are on one cluster:
// what is stored for it, else what its live objects hold, else something new. It reads no cluster itself.
package generated

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-addons/internal/render"
)

const format = 1

// Store is an addon's generated values, as its cluster keeps them.
type Store struct {
	Format int      `json:"format"`
	Values []*Value `json:"values"`
	// Written has, by place, a hash of each field that is one generated value and no more. It tells a change in the chart from an edit.
	Written map[string]string `json:"written,omitempty"`
}

// Value is the answer to one call.
type Value struct {
	Function string `json:"function"`
	// Places are the fields that it has a part in. They tell which call it is for, whatever else a release changes.
	Places []string `json:"places"`
	// Leads has, by place, the text ahead of it, which tells it from other values in the same field.
	Leads map[string]string `json:"leads,omitempty"`
	render.Answer
	// Basis is a hash of the arguments that it was made for, where other arguments need another answer.
	Basis string `json:"basis,omitempty"`
	// Replacements bring back what was live, where the answer that once gave it cannot be worked out.
	Replacements []Replacement `json:"replacements,omitempty"`
	// Unused marks a value that the installed release has no field for. It is kept for going back.
	Unused bool `json:"unused,omitempty"`
}

// Replacement puts a live text in the place of one that the chart computes.
type Replacement struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Minor says that losing it changes no password: it is for an annotation or a label, or from the clock or randInt.
	Minor bool `json:"minor,omitempty"`
}

// Decode reads what Encode wrote.
func Decode(data []byte) (Store, error) {
	var header struct{ Format int }
	if json.Unmarshal(data, &header) == nil && header.Format > format {
		return Store{}, fmt.Errorf("it has format %d, and this release reads only %d: upgrade kubectl-addons", header.Format, format)
	}
	var s Store
	// The decoder's own error may quote a value.
	if json.Unmarshal(data, &s) != nil || s.Format != format || slices.Contains(s.Values, nil) {
		return Store{}, errors.New("it is damaged: restore it, or delete it, and the next install takes the values from the live objects")
	}
	return s, nil
}

// Encode gives equal bytes for equal values.
func (s Store) Encode() []byte {
	s.Format = format
	data, _ := json.Marshal(s) // it holds only text
	return data
}

// MinSecret is the length from which a text is masked in output. A shorter one would be masked wherever it occurs by chance.
const MinSecret = 6

// Secrets returns the texts that must stay out of all output.
func (s Store) Secrets() []string {
	var texts []string
	for _, v := range s.Values {
		if v.Function != render.Clock {
			texts = append(texts, v.Text, v.Key)
		}
		for _, r := range v.Replacements {
			texts = append(texts, r.To)
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < MinSecret })
}

// Expiry is the end of a certificate.
type Expiry struct {
	Name string
	At   time.Time
}

// Expiring returns the certificates in use that end before a time, the first to end first.
func (s Store) Expiring(before time.Time) []Expiry {
	var found []Expiry
	for _, v := range s.Values {
		if cert := parseCertificate(v.Text); cert != nil && !v.Unused && cert.NotAfter.Before(before) {
			found = append(found, Expiry{Name: cert.Subject.CommonName, At: cert.NotAfter})
		}
	}
	slices.SortStableFunc(found, func(a, b Expiry) int { return a.At.Compare(b.At) })
	return found
}

func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	cert, _ := x509.ParseCertificate(block.Bytes)
	return cert
}

// isMinor reports a place, such as a checksum's, that only follows other values.
func isMinor(place string) bool {
	return strings.Contains(place, "/metadata/annotations/") || strings.Contains(place, "/metadata/labels/")
}

// claim gives each call the stored value that shares the most places with it, and returns the values that are left.
// current are the places that the addon has now.
func claim(calls []*call, stored []*Value, current []string) []*Value {
	type pair struct {
		call  *call
		value *Value
		score int
	}
	var matches []pair
	for _, c := range calls {
		for _, v := range stored {
			stays := slices.ContainsFunc(v.Places, func(place string) bool { return !isMinor(place) && slices.Contains(current, place) })
			if score := likeness(c, v); score > renamed || score > 0 && !stays {
				matches = append(matches, pair{c, v, score})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b pair) int { return cmp.Compare(b.score, a.score) })
	left := slices.Clone(stored)
	for _, m := range matches {
		// Of Secrets that are renamed past recognition, none gets the password of another.
		isRival := func(other pair) bool {
			return other != m && other.score == m.score && (other.call == m.call && slices.Contains(left, other.value) || other.value == m.value && other.call.value == nil)
		}
		if m.score <= renamed && slices.ContainsFunc(matches, isRival) {
			continue
		}
		if i := slices.Index(left, m.value); i >= 0 && m.call.value == nil {
			copied := *m.value
			m.call.value = &copied
			m.call.isGuess = m.value.Unused || m.score <= renamed
			left = slices.Delete(left, i, i+1)
		}
	}
	return left
}

// The scores of likeness, each far above the one before. Up to renamed, a Secret of another name has the same key.
const (
	renamed     = 1<<10 - 1
	sharedMinor = 1 << 10
	sharedByte  = 1 << 16
	sharedField = 1 << 24
)

func likeness(c *call, v *Value) int {
	if c.Function != v.Function {
		return 0
	}
	isField := func(place string) bool { return !isMinor(place) }
	var fields, minor, lead, name int
	for _, place := range c.places() {
		switch {
		case !slices.Contains(v.Places, place):
			for _, other := range v.Places {
				if c.isSecret(place) && isField(other) && path.Base(other) == path.Base(place) {
					name = max(name, commonStart(place, other)+commonEnd(place, other))
				}
			}
		case isMinor(place):
			minor++
		default:
			fields++
			lead = max(lead, commonEnd(c.leads[place], v.Leads[place]))
		}
	}
	switch {
	case fields > 0 || c.Function == render.Clock:
		return (fields+1)*sharedField + lead*sharedByte + minor*sharedMinor
	case !slices.ContainsFunc(c.places(), isField) && !slices.ContainsFunc(v.Places, isField):
		return minor * sharedMinor
	case !v.Unused:
		return min(name, renamed)
	}
	return 0
}

func commonStart(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func commonEnd(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
