package variables

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAValueThatYAMLTakesForSyntaxIsRefusedByLine(t *testing.T) {
	layouts := map[string]int{
		"TOKEN: %s":                         1,
		"\ufeffTOKEN: %s\r\nB: b\r\n":       1,
		"A: a\n\n# note\nTOKEN: %s\nB: b\n": 4,
		"A: 'two\n  lines'\ncontexts:\n  prod:\n    B: b\n    TOKEN: %s\n    C: c\n": 6,
	}
	for _, value := range []string{
		"!Passw0rd", "!!Passw0rd", "!Pass w0rd", "! Passw0rd", "!", "!!str", "!a!Passw0rd", "!<Passw0rd>", "!!binary Passw0rd",
		"*Passw0rd", "*Pass w0rd", "*", "&Passw0rd", "&Pass w0rd", "&",
		"{Passw0rd}", "{Pass: [w0rd]}", "[Passw0rd]", "{Passw0rd", "[Passw0rd", "]Passw0rd", "}Passw0rd", ",Passw0rd",
		"#Passw0rd", "|Passw0rd", ">Passw0rd", "|", ">-", "@Passw0rd", "`Passw0rd", "%Passw0rd", "- Passw0rd", "? Passw0rd",
		"Pass: w0rd", "Passw0rd:", `"Passw0rd`, `"Pass"w0rd`, `"Pass\w0rd"`, "'Pass'w0rd'", "null", "~",
	} {
		for layout, line := range layouts {
			_, err := ForContext("v.yaml", fmt.Appendf(nil, layout, value), "prod")
			if err == nil {
				t.Errorf("%q is accepted in %q", value, layout)
				continue
			}
			text := err.Error()
			if !strings.HasPrefix(text, fmt.Sprintf("v.yaml:%d: ", line)) || !strings.Contains(text, quoteAdvice) {
				t.Errorf("%q in %q: want line %d and advice, got: %s", value, layout, line, text)
			}
			if strings.Contains(text, "Pass") || strings.Contains(text, "w0rd") {
				t.Errorf("%q is shown: %s", value, text)
			}
			advised := "'" + strings.ReplaceAll(value, "'", "''") + "'"
			if values, err := ForContext("v.yaml", fmt.Appendf(nil, layout, advised), "prod"); values["TOKEN"] != value {
				t.Errorf("%s gives %q, %v", advised, values["TOKEN"], err)
			}
		}
	}
}

func TestAValueThatSpillsIntoAKeyIsNotShown(t *testing.T) {
	for _, file := range []string{"{TOKEN: a,Passw0rd}", "TOKEN=Passw0rd", "TOKEN:Passw0rd", "TOKEN=Passw0rd: x", "contexts: {prod: Passw0rd}", "TOKEN: Passw0rd\x01"} {
		_, err := ForContext("v.yaml", []byte(file), "prod")
		if err == nil || !strings.HasPrefix(err.Error(), "v.yaml:1: ") || strings.Contains(err.Error(), "Passw0rd") {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestAValuesFileMayUseYAMLOnPurpose(t *testing.T) {
	values, err := ForContext("v.yaml", []byte(`
A: &shared 010
B: *shared
C: !!str no
D: |
  text
E: ''
F: a!b&c*d
contexts:
  empty:
  base: &base {G: g, A: base}
  prod: {<<: *base, A: prod}
`), "prod")
	want := map[string]string{"A": "prod", "B": "010", "C": "no", "D": "text\n", "E": "", "F": "a!b&c*d", "G": "g"}
	if diff := cmp.Diff(want, values); diff != "" {
		t.Error(diff, err)
	}
	if _, err := ForContext("v.yaml", []byte("&a {<<: *a}"), "prod"); err == nil {
		t.Error("a loop of aliases is accepted")
	}
}
