package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"
)

// SyntaxError says that a file is not YAML. It never quotes the file, which may hold secrets.
type SyntaxError struct {
	// Problem is what the parser found, without its line.
	Problem string

	name string
	data []byte
	// reported is the parser's "line N: ", if it gave one.
	reported string
}

var (
	parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(line \d+: )?(.*)$`)
	// This is the only message of the parser that quotes the file.
	unknownAnchor = regexp.MustCompile(`(?s)^unknown anchor .*`)
)

func newSyntaxError(name string, data []byte, err error) *SyntaxError {
	parts := parserMessage.FindStringSubmatch(err.Error())
	problem := unknownAnchor.ReplaceAllString(parts[2], "a value starts with *, and no anchor has that name")
	return &SyntaxError{Problem: problem, name: name, data: data, reported: parts[1]}
}

func (e *SyntaxError) Error() string {
	line := e.reported
	if line == "" {
		line = fmt.Sprintf("line %d: ", e.Line())
	}
	return fmt.Sprintf("%s is not valid YAML: %s%s%s", e.name, line, e.Problem, e.LikelyCause())
}

// Line returns the first line by which the file has the problem. The parser often names the start of
// the mapping around it, or no line at all.
func (e *SyntaxError) Line() int {
	lines := bytes.SplitAfter(e.data, []byte("\n"))
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := parse(e.name, bytes.Join(lines[:i+1], nil))
		other, ok := errors.AsType[*SyntaxError](err)
		return ok && other.Problem == e.Problem
	})
}

// What a merge, a paste or an editor leaves behind, and the parser does not name.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^<{7} `), "starts a merge conflict: resolve it"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence: delete it"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "has a no-break space: use a plain one"},
}

// LikelyCause returns a remark in brackets on a slip in the file, or "".
func (e *SyntaxError) LikelyCause() string {
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(e.data); at != nil {
			return fmt.Sprintf(" (line %d %s)", 1+bytes.Count(e.data[:at[0]], []byte("\n")), slip.advice)
		}
	}
	return ""
}

// An escaped backslash is matched only so that what follows it is not.
var jsonEscape = regexp.MustCompile(`\\\\|\\/|(?i:\\ud[89ab]..\\ud[c-f]..)`)

// jsonAsYAML makes a document of each object in a stream of JSON, as kubectl does. Anything else stays as it is.
func jsonAsYAML(data []byte) []byte {
	var out []byte
	for dec, from := json.NewDecoder(bytes.NewReader(data)), int64(0); ; from = dec.InputOffset() {
		var value json.RawMessage
		err := dec.Decode(&value)
		if errors.Is(err, io.EOF) {
			return withoutJSONEscapes(out)
		}
		if err != nil || value[0] != '{' {
			return data
		}
		// The lines before a value are kept, so that errors name the right one.
		gap := bytes.Count(data[from:dec.InputOffset()-int64(len(value))], []byte("\n"))
		if from > 0 {
			gap = max(gap, 1)
		}
		out = fmt.Appendf(out, "%s--- %s", strings.Repeat("\n", gap), []byte(value))
	}
}

// withoutJSONEscapes spells out the two escapes of JSON that the YAML parser lacks: \/ and surrogate pairs.
func withoutJSONEscapes(data []byte) []byte {
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if escape[1] == '\\' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &text) != nil {
			return escape
		}
		return []byte(text)
	})
}
