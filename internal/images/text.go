package images

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// text is a string of the object, or a scalar of the YAML or JSON inside one.
type text struct {
	value string
	// outer is the text that this one is written in, somewhere between from and to.
	outer    *text
	from, to int
	// edits are kept on the outermost text alone.
	edits []edit
}

type edit struct {
	from, to int
	with     string
}

func textOf(v any) *text {
	switch v := v.(type) {
	case string:
		return &text{value: v}
	case *text:
		return v
	}
	return nil
}

// span is a stretch of an outermost text.
type span struct {
	in       *text
	from, to int
}

// locate follows value[from:to] out through every level of embedding. Quoting and indentation shift
// offsets but not order, so the nth occurrence in a scalar is the nth in its source.
func (t *text) locate(from, to int) (span, bool) {
	if t.outer == nil {
		return span{t, from, to}, true
	}
	source, wanted := t.outer.value[t.from:t.to], t.value[from:to]
	if wanted == "" {
		if !strings.HasPrefix(source, `""`) && !strings.HasPrefix(source, `''`) {
			return span{}, false
		}
		return t.outer.locate(t.from+1, t.from+1)
	}
	n := strings.Count(t.value[:from], wanted)
	for _, spelling := range []string{wanted, strings.ReplaceAll(wanted, "/", `\/`)} {
		if pieces := strings.SplitAfterN(source, spelling, n+2); len(pieces) == n+2 {
			end := t.to - len(pieces[n+1])
			return t.outer.locate(end-len(spelling), end)
		}
	}
	return span{}, false
}

func (s span) replace(with string) {
	if strings.Contains(s.in.value[s.from:s.to], `\/`) {
		with = strings.ReplaceAll(with, "/", `\/`)
	}
	s.in.edits = append(s.in.edits, edit{s.from, s.to, with})
}

func (t *text) edited() string {
	if len(t.edits) == 0 {
		return t.value
	}
	slices.SortStableFunc(t.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, e := range slices.Compact(t.edits) {
		// A scalar with an anchor is visited once for each alias.
		if e.from >= done {
			out.WriteString(t.value[done:e.from] + e.with)
			done = e.to
		}
	}
	return out.String() + t.value[done:]
}

const separators = " \t\r\n\"'`,;=()[]<>|&"

var (
	word         = regexp.MustCompile(`(?:\$\(\w+\)|\$\{[^\s{}]*\}|[^` + regexp.QuoteMeta(separators) + `])+`)
	templateWord = regexp.MustCompile(`(?:\{\{.*?\}\}|[^` + regexp.QuoteMeta(separators) + `])+`)
	// KEY=, "key": and --flag, each before its value.
	assignment = regexp.MustCompile(`(?:([\w.-]+)["']?[ \t]*[=:]|(?:^|\s)(--?[\w.-]+)[ \t])[ \t]*["']?$`)
)

// search takes t as one reference, else as a document, else as words.
func (f *finder) search(t *text, at place) {
	trimmed := strings.TrimSpace(t.value)
	switch {
	case at.container || !strings.ContainsAny(trimmed, separators):
		from := strings.Index(t.value, trimmed)
		f.consider(t, from, from+len(trimmed), at)
	case !strings.Contains(trimmed, ":") && !strings.Contains(strings.ToLower(trimmed), "image"):
	case f.searchDocuments(t, at):
	default:
		f.searchWords(t, at)
	}
}

func (f *finder) searchWords(t *text, at place) {
	// A list such as a:1,b:2 or --images=a:1,b:2 is no running text, and its key holds for every item.
	spaced := strings.ContainsAny(strings.TrimSpace(strings.ReplaceAll(t.value, ", ", ",")), " \t\n")
	key, offset := at.key, 0
	for line := range strings.Lines(t.value) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			for _, w := range word.FindAllStringIndex(line, -1) {
				here := place{key: key, prose: at.prose || spaced}
				if m := assignment.FindStringSubmatch(line[max(0, w[0]-100):w[0]]); m != nil {
					here = place{key: m[1] + m[2], prose: at.prose}
					key = here.key
				} else if spaced || strings.HasPrefix(line[w[1]:], "=") {
					here.key = ""
				}
				f.consider(t, offset+w[0], offset+w[1], here)
			}
		}
		offset += len(line)
	}
}

func (f *finder) consider(t *text, from, to int, at place) {
	found := t.value[from:to]
	use := Use{Text: found, Container: at.container && t.outer == nil}
	var ok bool
	if strings.ContainsAny(found, ":/") || at.namesImage() {
		use.Doubt, ok = judge(found, at)
	}
	if at.guess != nil && (!ok || use.Doubt != "" && !f.pins(use)) {
		f.offer(Use{Text: at.guess.ref, Doubt: assembled, guess: at.guess})
		return
	}
	if use.Doubt == split && at.field && f.trail.holdsRegistry() && !f.pins(use) {
		return // it is listed as a part of the image beside it
	}
	if ok && use.Doubt == Templated && !use.Container {
		use.Text, ok = withActions(t.value, from, to)
	}
	if !ok {
		return
	}
	where, located := t.locate(from, to)
	switch {
	case !located:
		use.Doubt = escaped
	case f.schema && use.Doubt == "":
		use.Doubt = defaulted
	}
	if out := f.offer(use); out != "" {
		where.replace(out)
	}
}

// withActions widens a word that spaces cut out of a template's {{ actions }}. It reports false if nothing of an image is left around those.
func withActions(value string, from, to int) (string, bool) {
	found := value[from:to]
	if !strings.Contains(found, "{{") && !strings.Contains(found, "}}") {
		return found, true
	}
	if !imageShape.MatchString(found) {
		return "", false
	}
	start := max(0, from-maxRef)
	for _, w := range templateWord.FindAllStringIndex(value[start:min(len(value), to+maxRef)], -1) {
		if start+w[0] <= from && to <= start+w[1] {
			return value[start+w[0] : start+w[1]], true
		}
	}
	return found, true
}
