package redact

import "testing"

func TestASecretIsHiddenInEverySpellingThatAServerUses(t *testing.T) {
	var r Redactor
	r.Hide(`a&"b`)
	if got := r.Redact(`a&"b a&\"b a\u0026\"b YSYiYg==`); got != "*** *** *** ***" {
		t.Error(got)
	}
}
