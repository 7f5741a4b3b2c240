package render

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// Clock is the function and the ID of the one call that tells the time. All that a run asks of the clock goes by it.
const Clock = "now"

// Call is one use of a function that gives another result each time.
type Call struct {
	// ID is the same in every run that takes the same course, such as randAlphaNum#2.
	ID       string
	Function string
	// Args are the function's own. Signer and Key stand apart from those of a certificate.
	Args []any
	// Signer is the authority that is to sign a certificate, and Key the private key that it is to have.
	Signer Answer
	Key    string
}

// MakesCertificate reports a call whose Answer is a certificate with its key.
func (c Call) MakesCertificate() bool { return IsCertificateFunction(c.Function) }

// IsCertificateFunction reports a function such as genCA.
func IsCertificateFunction(name string) bool {
	return strings.HasPrefix(name, "gen") && name != "genPrivateKey"
}

// Answer is the result of a Call, as text. Only a certificate has a Key.
type Answer struct {
	Text string `json:"text"`
	Key  string `json:"key,omitempty"`
}

// Answered is a call with the answer that it got.
type Answered struct {
	Call
	Answer Answer
}

// Chance answers calls.
type Chance func(Call) (Answer, error)

// ask panics with an error, which a template reports as that of the function that it called.
func (w *world) ask(call Call) Answer {
	w.counts[call.Function]++
	call.ID = fmt.Sprintf("%s#%d", call.Function, w.counts[call.Function])
	if w.Installed != nil {
		call.ID = "upgrade/" + call.ID
	}
	return w.answer(call)
}

func (w *world) answer(call Call) Answer {
	answer, err := w.Chance(call)
	if err != nil {
		panic(err)
	}
	w.calls = append(w.calls, Answered{call, answer})
	return answer
}

func (w *world) text(function string, args ...any) string {
	return w.ask(Call{Function: function, Args: args}).Text
}

func (w *world) addChance(f template.FuncMap) {
	for _, name := range []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes"} {
		f[name] = func(length int) string { return w.text(name, max(length, 0)) }
	}
	for _, name := range []string{"shuffle", "bcrypt", "genPrivateKey"} {
		f[name] = func(text string) string { return w.text(name, text) }
	}
	for _, name := range []string{"htpasswd", "encryptAES"} {
		f[name] = func(first, second string) string { return w.text(name, first, second) }
	}
	f["randInt"] = func(low, high int) (int, error) { return strconv.Atoi(w.text("randInt", low, high)) }
	f["uuidv4"] = func() string { return w.text("uuidv4") }
}

type certificate struct{ Cert, Key string }

func (w *world) addCertificates(f template.FuncMap) {
	issue := func(function string, signer certificate, key string, args ...any) certificate {
		answer := w.ask(Call{Function: function, Args: args, Signer: Answer{Text: signer.Cert, Key: signer.Key}, Key: key})
		return certificate{Cert: answer.Text, Key: answer.Key}
	}
	maps.Copy(f, template.FuncMap{
		"genCA": func(name string, days int) certificate { return issue("genCA", certificate{}, "", name, days) },
		"genCAWithKey": func(name string, days int, key string) certificate {
			return issue("genCAWithKey", certificate{}, key, name, days)
		},
		"genSelfSignedCert": func(name string, ips, hosts []any, days int) certificate {
			return issue("genSelfSignedCert", certificate{}, "", name, ips, hosts, days)
		},
		"genSelfSignedCertWithKey": func(name string, ips, hosts []any, days int, key string) certificate {
			return issue("genSelfSignedCertWithKey", certificate{}, key, name, ips, hosts, days)
		},
		"genSignedCert": func(name string, ips, hosts []any, days int, signer certificate) certificate {
			return issue("genSignedCert", signer, "", name, ips, hosts, days)
		},
		"genSignedCertWithKey": func(name string, ips, hosts []any, days int, signer certificate, key string) certificate {
			return issue("genSignedCertWithKey", signer, key, name, ips, hosts, days)
		},
		"buildCustomCert": w.buildCertificate,
	})
}

// buildCertificate lets stand-ins pass, which are no certificates.
func (w *world) buildCertificate(encodedCert, encodedKey string) (certificate, error) {
	decoded := func(text string) string {
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return string(data)
		}
		return text
	}
	built := certificate{Cert: decoded(encodedCert), Key: decoded(encodedKey)}
	if w.Tests != nil || strings.HasPrefix(built.Cert, StandInPrefix) {
		return built, nil
	}
	_, err := callSprig("buildCustomCert", encodedCert, encodedKey)
	return built, err
}

func (w *world) now() time.Time {
	var answer Answer
	if i := slices.IndexFunc(w.calls, func(c Answered) bool { return c.ID == Clock }); i >= 0 {
		answer = w.calls[i].Answer
	} else {
		answer = w.answer(Call{ID: Clock, Function: Clock})
	}
	now, err := time.Parse(time.RFC3339Nano, answer.Text)
	if err != nil {
		panic(err)
	}
	return now
}

func (w *world) addClock(f template.FuncMap) {
	inZone, round := sprigs()["dateInZone"].(func(string, any, string) string), sprigs()["durationRound"].(func(any) string)
	// Sprig takes the present for anything that is not a time, and the machine's zone by default.
	timeOf := func(date any) time.Time {
		switch date := date.(type) {
		case time.Time:
			return date
		case *time.Time:
			return *date
		case int:
			return time.Unix(int64(date), 0)
		case int32:
			return time.Unix(int64(date), 0)
		case int64:
			return time.Unix(date, 0)
		}
		return w.now()
	}
	dateInZone := func(layout string, date any, zone string) string {
		return inZone(layout, timeOf(date), strings.Replace(zone, "Local", "UTC", 1))
	}
	maps.Copy(f, template.FuncMap{
		"now": w.now, "dateInZone": dateInZone, "date_in_zone": dateInZone,
		"ago":            func(date any) string { return w.now().Sub(timeOf(date)).Round(time.Second).String() },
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
				v = fmt.Sprint(w.now().Sub(date))
			}
			return round(v)
		},
	})
}
