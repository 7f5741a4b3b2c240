package object

import (
	"encoding/json"
	"testing"
)

func TestWithoutNulls(t *testing.T) {
	for given, want := range map[string]string{
		`{"a":"","b":0,"c":false,"d":[],"e":{}}`: `{"a":"","b":0,"c":false,"d":[],"e":{}}`,
		`{"a":null,"b":{"c":null}}`:              `{"b":{}}`,
		`{"a":[null,[{"b":null,"c":1}]]}`:        `{"a":[null,[{"c":1}]]}`,
	} {
		var fields map[string]any
		if err := json.Unmarshal([]byte(given), &fields); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(WithoutNulls(fields)); string(got) != want {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
		if after, _ := json.Marshal(fields); string(after) != given {
			t.Errorf("the argument %s was changed to %s", given, after)
		}
	}
}
