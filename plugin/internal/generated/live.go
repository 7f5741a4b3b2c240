package generated

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/render"
)

// recoverLive reads the values that are not stored out of the live objects. A site's pattern says where each stands.
func (r *run) recoverLive() {
	for _, c := range r.calls {
		if c.value != nil && !c.isGuess {
			continue
		}
		text, key := r.findLive(c, c.Answer.Text), r.findLive(c, c.Answer.Key)
		switch {
		case text == "" || c.value != nil && c.value.Text == text:
		case key == "" && c.isShown(c.Answer.Key):
			c.value, c.remade = nil, "the certificate's key is gone"
		default:
			c.value = &Value{Answer: render.Answer{Text: text, Key: key}}
		}
	}
}

// findLive trusts a Secret before any copy, which a controller may have replaced.
func (r *run) findLive(c *call, standIn string) string {
	for _, inSecret := range []bool{true, false} {
		for _, s := range c.sites {
			if at, ok := s.locate(standIn); ok && s.InSecret == inSecret && s.Live != "" {
				if text := r.extract(at, s.Live, c); text != "" && utf8.ValidString(text) {
					return text
				}
			}
		}
	}
	return ""
}

func (c *call) isShown(standIn string) bool {
	return slices.ContainsFunc(c.sites, func(s *Site) bool { return s.shows(standIn) })
}

func (s *Site) shows(standIn string) bool {
	_, ok := s.locate(standIn)
	return ok
}

// location is where a stand-in is in a pattern.
type location struct {
	// text is the pattern once base64 is undone depth times, and form the stand-in as that spells it.
	text, form string
	depth      int
	isEncoded  bool
}

func (s *Site) locate(standIn string) (location, bool) {
	for depth, text := range slices.Backward(holes.Layers(s.pattern)) {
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
	case strings.TrimSpace(before+after) == "":
		found = strings.TrimSuffix(strings.TrimPrefix(live, before), after)
	case makesPEM(c.Call) && !at.isEncoded:
		found = r.extractPEM(at, live)
	default:
		found = r.extractFromLine(at, live)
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
	return indent.ReplaceAllString(blocks[i], "") + "\n"
}

// contextLength is how much of the text before a stand-in has to match. The rest of the file may be of another release.
const contextLength = 24

func (r *run) extractFromLine(at location, live string) string {
	const other = "\x00"
	var pairs []string
	for _, c := range r.standIns {
		for _, standIn := range []string{c.Answer.Text, c.Answer.Key} {
			if len(standIn) >= holes.MinStandIn {
				pairs = append(pairs, standIn, other, holes.Encode(standIn), other)
			}
		}
	}
	mask := strings.NewReplacer(pairs...).Replace
	before, after, _ := strings.Cut(at.text, at.form)
	before, after = mask(before), mask(after)
	if strings.HasSuffix(before, other) || strings.HasPrefix(after, other) {
		return "" // nothing tells where one ends and the next begins
	}
	lead := []rune(before[strings.LastIndexAny(before, "\n"+other)+1:])
	start := regexp.QuoteMeta(string(lead[max(0, len(lead)-contextLength):]))
	if len(lead) == 0 {
		start = "^"
	}
	tail, _, _ := strings.Cut(after, "\n")
	tail, _, isCut := strings.Cut(tail, other)
	end := regexp.QuoteMeta(tail) + "$"
	if runes := []rune(tail); isCut || len(runes) > contextLength {
		end = regexp.QuoteMeta(string(runes[:min(len(runes), contextLength)]))
	}
	line := regexp.MustCompile("(?m)" + start + "(.+?)" + end)
	expected, found := line.FindAllStringSubmatch(at.text, -1), line.FindAllStringSubmatch(live, -1)
	i := slices.IndexFunc(expected, func(match []string) bool { return match[1] == at.form })
	if i < 0 || len(found) != len(expected) {
		return ""
	}
	return found[i][1]
}
