package generated

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/kubectl-addons/internal/holes"
	"example.com/kubectl-addons/internal/render"
)

// StuckError says that a live value can be neither kept nor worked out, so that only a new one is possible.
type StuckError struct{ Place, Function string }

func (e *StuckError) Error() string {
	return fmt.Sprintf("the chart computes %s from a result of %s that cannot be worked out from the live value, and that field cannot stay as it is", e.Place, e.Function)
}

// keepLive is for values that a chart hashes or cuts before they reach a field. Such a call gets a new answer, and what the
// chart makes of that is replaced, now and later, with what was live. known are the places that have stored values.
func (r *run) keepLive(known map[string]bool, lastWritten map[string]string) error {
	for _, s := range r.Sites {
		// A release that makes the same password in another way must not change it.
		if value := textOf(s.Value); s.isOneValue() && lastWritten[s.Place] == hashOf(s.Live) && s.Live != value && s.calls[0].remade == "" {
			s.calls[0].keepWhole(value, s.Live)
			continue
		}
		if i := slices.IndexFunc(s.calls, (*call).keepsLive); i >= 0 && !known[s.Place] {
			if err := s.calls[i].addReplacement(s); err != nil {
				return err
			}
		}
	}
	used := map[Replacement]bool{}
	for _, s := range r.Sites {
		text, isText := s.Value.(string)
		if !isText {
			continue
		}
		var owed *call
		var isReplaced bool
		for _, c := range s.calls {
			for _, replacement := range c.value.Replacements {
				if replaced, ok := replacement.apply(text); ok {
					text, isReplaced, used[replacement] = replaced, true, true
				} else if !replacement.Minor {
					owed = c
				}
			}
		}
		isRemade := slices.ContainsFunc(s.calls, func(c *call) bool { return c.remade != "" && !c.isNew })
		// A hash that is made again would be one of our own answer, and not of the live password that another field holds.
		isOnlyField := owed != nil && !slices.ContainsFunc(owed.sites, func(other *Site) bool { return other.Place != s.Place && !isMinor(other.Place) })
		if owed != nil && !isReplaced && (!isRemade || !isOnlyField) && !isMinor(s.Place) {
			return &StuckError{Place: s.Place, Function: owed.Function}
		}
		s.Value = text
	}
	for _, c := range r.calls {
		c.value.Replacements = slices.DeleteFunc(slices.Clone(c.value.Replacements), func(r Replacement) bool { return !used[r] })
	}
	return nil
}

// isOneValue reports a field that is made of one call and nothing else, where that call fills no other field but checksums.
func (s *Site) isOneValue() bool {
	text, isText := s.Value.(string)
	if !isText || len(s.calls) != 1 || s.HasVariables || isMinor(s.Place) {
		return false
	}
	c := s.calls[0]
	isOther := func(other *Site) bool { return other.Place != s.Place && !isMinor(other.Place) }
	if !strings.HasPrefix(c.Function, "rand") && c.Function != "uuidv4" || c.Function == "randInt" || slices.ContainsFunc(c.sites, isOther) {
		return false
	}
	if at, isShown := locate(s.pattern, c.Answer.Text); isShown {
		return at.isWhole()
	}
	notInToken := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/=-_", r)
	}
	return !strings.ContainsFunc(strings.TrimSpace(holes.Plain(text)), notInToken)
}

// keepWhole has value replaced with live, unless that is so already.
func (c *call) keepWhole(value, live string) {
	givesLive := func(r Replacement) bool {
		replaced, _ := r.apply(value)
		return replaced == live
	}
	if !slices.ContainsFunc(c.value.Replacements, givesLive) {
		c.value.Replacements = append(slices.Clone(c.value.Replacements), Replacement{From: value, To: live})
	}
}

// keepsLive reports a call with a new answer whose fields are live. Where they are gone, all that follows from it changes with them.
func (c *call) keepsLive() bool {
	if !c.isNew || c.MakesCertificate() && !c.onlyInChecksums() {
		return false
	}
	if c.onlyInChecksums() || c.Function == render.Clock {
		return true
	}
	isLost := func(s *Site) bool { return s.Live == "" && s.shows(c.Answer.Text) }
	isLive := func(s *Site) bool { return s.Live != "" && !isMinor(s.Place) }
	return slices.ContainsFunc(c.sites, isLive) && !slices.ContainsFunc(c.sites, isLost)
}

// addReplacement finds the part of a site that is generated, as that in which two answers differ. Around it, the live text must agree.
func (c *call) addReplacement(s *Site) error {
	value, isText := s.Value.(string)
	if !isText || s.Live == "" || s.Live == value {
		return nil
	}
	values, patterns, lives := holes.Layers(value), holes.Layers(s.pattern), holes.Layers(s.Live)
	depth := min(len(values), len(patterns), len(lives)) - 1
	before, from, after := varyingPart(values[depth], patterns[depth])
	to, hasBefore := strings.CutPrefix(lives[depth], before)
	to, hasAfter := strings.CutSuffix(to, after)
	minor := isMinor(s.Place) || c.Function == render.Clock || c.Function == "randInt"
	isCutUpTime := c.Function == render.Clock && len(s.calls) == 1 && s.InDoubt && !s.HasVariables && differInNumbers(values[depth], lives[depth])
	if c.Function == "randInt" && values[depth] == patterns[depth] || isCutUpTime && (!hasBefore || !hasAfter || from == "") {
		// A small number, such as the hour, can equal its stand-in, and then nothing says where it is.
		from, to, hasBefore, hasAfter = values[depth], lives[depth], true, true
	} else if from != "" && len(from) < holes.MinStandIn {
		// So short a text may also be elsewhere in the field.
		from, to = before+from+after, before+to+after
	}
	switch {
	case hasBefore && hasAfter && from != "" && to != "":
		if replacement := (Replacement{From: from, To: to, Minor: minor}); !slices.Contains(c.value.Replacements, replacement) {
			c.value.Replacements = append(c.value.Replacements, replacement)
		}
	case !minor && s.InDoubt:
		return &StuckError{Place: s.Place, Function: c.Function}
	}
	return nil
}

var number = regexp.MustCompile(`[0-9]+`)

// differInNumbers reports two single lines that are otherwise the same. In a whole file, another number may be a setting.
func differInNumbers(a, b string) bool {
	return !strings.Contains(a, "\n") && number.ReplaceAllString(a, "0") == number.ReplaceAllString(b, "0")
}

// varyingPart cuts text around what differs in other, in whole words.
func varyingPart(text, other string) (before, part, after string) {
	isWord := func(b byte) bool {
		return b >= 0x80 || b == '+' || b == '/' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
	}
	start, end := 0, len(text)
	for start < min(len(text), len(other)) && text[start] == other[start] {
		start++
	}
	for shift := len(other) - len(text); end > start && end+shift > start && text[end-1] == other[end+shift-1]; {
		end--
	}
	for start > 0 && isWord(text[start-1]) {
		start--
	}
	for end < len(text) && (isWord(text[end]) || text[end] == '=') {
		end++
	}
	return text[:start], text[start:end], text[end:]
}

func (r Replacement) apply(value string) (string, bool) {
	for depth, text := range slices.Backward(holes.Layers(value)) {
		if strings.Contains(text, r.From) {
			text = strings.ReplaceAll(text, r.From, r.To)
			for range depth {
				text = holes.Encode(text)
			}
			return text, true
		}
	}
	return value, false
}
