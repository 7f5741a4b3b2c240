package helm

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// sprigs are the functions that ours wrap.
var sprigs = sync.OnceValue(sprig.TxtFuncMap)

// world answers the template functions whose result is not fixed by their arguments. There are two worlds that
// disagree on every answer; output that is the same in both does not depend on chance or the clock.
type world struct {
	other    bool
	unstable map[string]bool
	asked    map[string]bool // questions for a cluster or DNS, which get no answer
}

// choose notes a call and returns this world's answer to it.
func choose[T any](w *world, function string, one, other T) T {
	if w.unstable == nil {
		w.unstable = map[string]bool{}
	}
	w.unstable[function] = true
	if w.other {
		return other
	}
	return one
}

func (w *world) ask(question string) {
	if w.asked == nil {
		w.asked = map[string]bool{}
	}
	w.asked[question] = true
}

func (w *world) notes() []string {
	var notes []string
	for _, question := range slices.Sorted(maps.Keys(w.asked)) {
		notes = append(notes, "the chart calls "+question+", which finds nothing when vendoring; if the answer matters, give it in `values`")
	}
	return notes
}

func (w *world) functions() template.FuncMap {
	f := template.FuncMap{
		"lookup": func(_, kind, namespace, name string) (map[string]any, error) {
			w.ask(strings.TrimSpace("lookup for " + kind + " " + path.Join(namespace, name)))
			return map[string]any{}, nil
		},
		"getHostByName": func(name string) string {
			w.ask("getHostByName for " + name)
			return ""
		},
		// These follow Go's map order or the operating system; any fixed choice is right.
		"keys":   sortedKeys,
		"values": sortedValues,
		"osBase": path.Base, "osDir": path.Dir, "osClean": path.Clean, "osExt": path.Ext, "osIsAbs": path.IsAbs,
	}
	w.addChance(f)
	w.addCertificates(f)
	w.addClock(f)
	return f
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

func (w *world) addChance(f template.FuncMap) {
	for name, letters := range map[string]string{"randAlphaNum": "aZ7Qk2", "randAlpha": "aZbYcX", "randAscii": "aZ7Qk2", "randNumeric": "182736"} {
		f[name] = func(n int) string { return strings.Repeat(choose(w, name, letters[:3], letters[3:]), n)[:n] }
	}
	f["randBytes"] = func(n int) string {
		return base64.StdEncoding.EncodeToString([]byte(strings.Repeat(choose(w, "randBytes", "a", "\xff"), n)))
	}
	f["randInt"] = func(low, high int) int { return choose(w, "randInt", low, high-1) }
	f["uuidv4"] = func() string {
		return choose(w, "uuidv4", "00000000-0000-4000-8000-000000000000", "ffffffff-ffff-4fff-bfff-ffffffffffff")
	}
	f["shuffle"] = func(s string) string {
		letters := []rune(s)
		cut := min(1, len(letters))
		return choose(w, "shuffle", s, string(letters[cut:])+string(letters[:cut]))
	}
	for _, name := range []string{"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "ago"} {
		f[name] = func(...any) string { return choose(w, name, "one", "other") }
	}
}

type certificate struct{ Cert, Key string }

func (w *world) addCertificates(f template.FuncMap) {
	for _, name := range []string{"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey"} {
		f[name] = func(...any) certificate {
			return choose(w, name, certificate{"one-cert", "one-key"}, certificate{"other-cert", "other-key"})
		}
	}
}

func (w *world) addClock(f template.FuncMap) {
	now := func(function string) time.Time {
		return choose(w, function, time.Date(2001, 1, 1, 1, 1, 1, 1, time.UTC), time.Date(2098, 12, 28, 22, 58, 58, 987654321, time.UTC))
	}
	inZone, round := sprigs()["dateInZone"].(func(string, any, string) string), sprigs()["durationRound"].(func(any) string)
	// Sprig takes the present for anything that is not a time, and the machine's zone by default.
	dateInZone := func(layout string, date any, zone string) string {
		switch date.(type) {
		case time.Time, *time.Time, int, int32, int64:
		default:
			date = now("date")
		}
		return inZone(layout, date, strings.Replace(zone, "Local", "UTC", 1))
	}
	maps.Copy(f, template.FuncMap{
		"now": func() time.Time { return now("now") }, "dateInZone": dateInZone, "date_in_zone": dateInZone,
		"date":           func(layout string, date any) string { return dateInZone(layout, date, "UTC") },
		"htmlDate":       func(date any) string { return dateInZone(time.DateOnly, date, "UTC") },
		"htmlDateInZone": func(date any, zone string) string { return dateInZone(time.DateOnly, date, zone) },
		"mustToDate":     func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) },
		"toDate": func(layout, text string) time.Time {
			date, _ := time.ParseInLocation(layout, text, time.UTC)
			return date
		},
		"durationRound": func(v any) string {
			if date, ok := v.(time.Time); ok {
				v = fmt.Sprint(now("durationRound").Sub(date))
			}
			return round(v)
		},
	})
}
