package generated

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/render"
)

// finding is a text that a live object has in the place of a stand-in.
type finding struct {
	site *Site
	at   location
	text string
	// others are what the text may stand for, should the template have escaped it.
	others []string
}

// recoverLive reads the values that are not stored out of the live objects. A site's pattern says where each stands.
func (r *run) recoverLive() {
	for _, c := range r.calls {
		if c.value != nil && !c.isGuess {
			continue
		}
		found, key := r.findLive(c, c.Answer.Text), r.findLive(c, c.Answer.Key)
		switch {
		case found.text == "" || c.value != nil && c.value.Text == found.text:
		case key.text == "" && c.isShown(c.Answer.Key):
			c.value, c.remade = nil, "the certificate's key is gone"
		default:
			found.others = unescaped(found.text)
			c.value, c.found = &Value{Answer: render.Answer{Text: found.text, Key: key.text}}, &found
		}
	}
}

// findLive trusts a Secret before any copy, which a controller may have replaced, and a whole field before a part of one.
func (r *run) findLive(c *call, standIn string) (best finding) {
	rank := func(f finding) int {
		rank := 1
		if f.at.isWhole() {
			rank++
		}
		if f.site.InSecret {
			rank += 2
		}
		return rank
	}
	for _, s := range c.sites {
		if at, ok := locate(s.pattern, standIn); ok && s.Live != "" {
			found := finding{site: s, at: at, text: r.extract(at, s.Live, c)}
			if found.text != "" && utf8.ValidString(found.text) && (best.site == nil || rank(found) > rank(best)) {
				best = found
			}
		}
	}
	return best
}

// unescaped undoes toYaml, toJson or quote, and urlquery.
func unescaped(text string) (others []string) {
	for _, document := range []string{text, `"` + text + `"`} {
		var plain string
		if yaml.Unmarshal([]byte(document), &plain) == nil {
			others = append(others, plain)
		}
	}
	if plain, err := url.QueryUnescape(text); err == nil {
		others = append(others, plain)
	}
	return slices.DeleteFunc(slices.Compact(others), func(other string) bool { return other == text || other == "" })
}

// readAgain gives the call the next reading of its live text, if there is one.
func (c *call) readAgain() bool {
	if c.found == nil || len(c.found.others) == 0 {
		return false
	}
	c.value = &Value{Answer: render.Answer{Text: c.found.others[0], Key: c.value.Key}}
	c.found.others = c.found.others[1:]
	return true
}

// reconsiderLive reports whether a value that was read from a live field failed to give that text back, and has been replaced.
func (r *run) reconsiderLive() (replaced bool) {
	for _, c := range r.calls {
		if c.found == nil || r.extract(c.found.at, textOf(c.found.site.Value), c) == c.found.text {
			continue
		}
		if !c.readAgain() {
			c.value, c.found = nil, nil
		}
		replaced = true
	}
	return replaced
}

func (c *call) isShown(standIn string) bool {
	return slices.ContainsFunc(c.sites, func(s *Site) bool { return s.shows(standIn) })
}

func (s *Site) shows(standIn string) bool {
	_, ok := locate(s.pattern, standIn)
	return ok
}

// location is where a stand-in is in a pattern.
type location struct {
	// text is the pattern once base64 is undone depth times, and form the stand-in as that spells it.
	text, form string
	depth      int
	isEncoded  bool
}

func (at location) isWhole() bool { return strings.TrimSpace(at.text) == at.form }

func locate(pattern, standIn string) (location, bool) {
	for depth, text := range slices.Backward(holes.Layers(pattern)) {
		for _, form := range []string{standIn, holes.Encode(standIn)} {
			if standIn != "" && (strings.TrimSpace(text) == form || len(standIn) >= holes.MinStandIn && strings.Contains(text, form)) {
				return location{text: text, form: form, depth: depth, isEncoded: form != standIn}, true
			}
		}
	}
	return location{}, false
}

func decode(text string, times int) string {
	for range times {
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return ""
		}
		text = string(data)
	}
	return text
}

func makesPEM(c render.Call) bool { return strings.HasPrefix(c.Function, "gen") }

// extract returns what a live text has in the place of a stand-in, or "".
func (r *run) extract(at location, live string, c *call) string {
	live = decode(live, at.depth)
	var found string
	switch before, after, _ := strings.Cut(at.text, at.form); {
	case at.isWhole():
		found = strings.TrimSuffix(strings.TrimPrefix(live, before), after)
	case makesPEM(c.Call) && !at.isEncoded:
		found = r.extractPEM(at, live)
	default:
		found = r.extractFromLine(at, live, c)
	}
	if at.isEncoded {
		return decode(found, 1)
	}
	return found
}

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]+-----.*?-----END [A-Z ]+-----`)
	indent   = regexp.MustCompile(`(?m)^[ \t]+`)
)

// extractPEM pairs the blocks of a file with the stand-ins for keys and certificates, in order.
func (r *run) extractPEM(at location, live string) string {
	var pairs []string
	for _, c := range r.standIns {
		for _, standIn := range []string{c.Answer.Text, c.Answer.Key} {
			if makesPEM(c.Call) && standIn != "" {
				pairs = append(pairs, standIn, "-----BEGIN X-----"+standIn+"-----END X-----")
			}
		}
	}
	expected := pemBlock.FindAllString(strings.NewReplacer(pairs...).Replace(at.text), -1)
	blocks := pemBlock.FindAllString(live, -1)
	i := slices.IndexFunc(expected, func(block string) bool { return strings.Contains(block, at.form) })
	if i < 0 || len(blocks) != len(expected) {
		return ""
	}
	// In JSON, a line end is spelled out.
	return indent.ReplaceAllString(strings.ReplaceAll(blocks[i], `\n`, "\n"), "") + "\n"
}

// masked stands for any stand-in in the text around another.
const masked = "\x00"

// around returns the text on both sides of a stand-in.
func (at location) around(standIns []render.Answered) (before, after string) {
	var pairs []string
	for _, c := range standIns {
		for _, standIn := range []string{c.Answer.Text, c.Answer.Key} {
			if len(standIn) >= holes.MinStandIn {
				pairs = append(pairs, standIn, masked, holes.Encode(standIn), masked)
			}
		}
	}
	mask := strings.NewReplacer(pairs...).Replace
	before, after, _ = strings.Cut(at.text, at.form)
	return mask(before), mask(after)
}

// leadLength reaches back past a key, which a file may repeat, to the section that it is in.
const leadLength = 120

func leadOf(sample, standIn string, standIns []render.Answered) string {
	at, ok := locate(sample, standIn)
	if !ok {
		return ""
	}
	before, _ := at.around(standIns)
	return lastRunes(before, leadLength)
}

func lastRunes(text string, n int) string {
	runes := []rune(text)
	return string(runes[max(0, len(runes)-n):])
}

// contextLength is how much of a line is first asked to match on each side of a stand-in. The rest may be of another release.
const contextLength = 24

func (r *run) extractFromLine(at location, live string, c *call) string {
	before, after := at.around(r.standIns)
	if strings.HasSuffix(before, masked) || strings.HasPrefix(after, masked) {
		return "" // nothing tells where one ends and the next begins
	}
	lead := before[strings.LastIndexAny(before, "\n"+masked)+1:]
	tail, _, _ := strings.Cut(after, "\n")
	tail, _, isCut := strings.Cut(tail, masked)
	start := func(length int) string { return cmp.Or(regexp.QuoteMeta(lastRunes(lead, length)), "^") }
	end := func(length int) string {
		if runes := []rune(tail); isCut || len(runes) > length {
			return regexp.QuoteMeta(string(runes[:min(len(runes), length)]))
		}
		return regexp.QuoteMeta(tail) + "$"
	}
	expressions := []string{start(contextLength) + "(.+?)" + end(contextLength)}
	// With less around it to go by, the value must have the length and the signs that its function gives.
	if c.Function != "randAscii" && c.Function != "shuffle" && !strings.HasPrefix(at.form, render.StandInPrefix) {
		value := fmt.Sprintf("([A-Za-z0-9+/=-]{%d})", min(len(at.form), 1000))
		const boundary = "(?:[^A-Za-z0-9]|$)"
		expressions = append(expressions, start(contextLength)+value+boundary, start(1)+value+boundary)
	}
	for _, expression := range expressions {
		line := regexp.MustCompile("(?m)" + expression)
		expected, found := matchesOf(line, at.text), matchesOf(line, live)
		if i := slices.IndexFunc(expected, func(m match) bool { return m.value == at.form }); i >= 0 && len(found) == len(expected) {
			return counterpart(expected, found, i)
		}
	}
	return ""
}

// match is a value in a file, with the text between it and the match before.
type match struct{ lead, value string }

func matchesOf(line *regexp.Regexp, text string) (matches []match) {
	from := 0
	for _, at := range line.FindAllStringSubmatchIndex(text, -1) {
		matches = append(matches, match{lead: text[from:at[2]], value: text[at[2]:at[3]]})
		from = at[3]
	}
	return matches
}

// counterpart goes by position, unless the text ahead shows that the sections of a file have changed places.
func counterpart(expected, found []match, i int) string {
	best := i
	for j := range found {
		if commonEnd(expected[i].lead, found[j].lead) > commonEnd(expected[i].lead, found[best].lead) {
			best = j
		}
	}
	// Each must be the other's best, or two calls could get one value.
	for j := range expected {
		if commonEnd(expected[j].lead, found[best].lead) > commonEnd(expected[i].lead, found[best].lead) {
			return ""
		}
	}
	return found[best].value
}
