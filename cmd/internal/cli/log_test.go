package cli

import (
	"strings"
	"testing"
)

func TestLogFilterHidesWhatObjectsPutInAURL(t *testing.T) {
	var out strings.Builder
	entry := `"Request" url="https://me:hunter2@api.test/pods?labelSelector=app%3Dhunter2&limit=500" log="/pods/a/log?container=hunter2"`
	if _, err := (logFilter{&out}).Write([]byte(entry)); err != nil {
		t.Fatal(err)
	}
	want := `"Request" url="https://api.test/pods?labelSelector=REDACTED&limit=500" log="/pods/a/log?container=REDACTED"`
	if out.String() != want {
		t.Errorf("got  %s\nwant %s", &out, want)
	}
}
