package render

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// StandInPrefix begins a stand-in that does not have the form of a real answer.
const StandInPrefix = "stand-in-"

// StandIn is an answer of the right form that is fixed by the seed and the call, arguments included. The opposite
// one differs from it in every place. Vendored files hold a hash of what the seed "" gives, so that must never change.
func StandIn(call Call, seed string, opposite bool) Answer {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", seed, call.ID, fmt.Sprint(call.Args...), call.Signer.Text, call.Key))
	random := rand.NewChaCha8(sum)
	choose := func(one, other string) string {
		if opposite {
			return other
		}
		return one
	}
	draw := func(length int, alphabet string) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = alphabet[random.Uint64()%uint64(len(alphabet))]
		}
		return string(text)
	}
	// No word of these is a boolean or a number to YAML, and the first are fit for an object's name.
	letters, digits := choose("bcdghjkm", "PQRSVWXZ"), choose("1234", "6789")
	switch call.Function {
	case "randAlphaNum", "randAlpha", "randAscii":
		text := []byte(draw(call.Args[0].(int), letters))
		// A template may keep only the digits.
		for i := 1; opposite && call.Function != "randAlpha" && i < len(text); i += 2 {
			text[i] = '7'
		}
		return Answer{Text: string(text)}
	case "shuffle":
		return Answer{Text: draw(utf8.RuneCountInString(call.Args[0].(string)), letters)}
	case "randNumeric":
		return Answer{Text: draw(call.Args[0].(int), digits)}
	case "randBytes":
		return Answer{Text: base64.StdEncoding.EncodeToString([]byte(draw(call.Args[0].(int), letters)))}
	case "randInt":
		low, distance := call.Args[0].(int), call.Args[1].(int)-call.Args[0].(int)-1
		// A template may keep only a remainder.
		for distance > 1 && (distance%2 == 0 || distance%3 == 0 || distance%5 == 0) {
			distance--
		}
		return Answer{Text: choose(strconv.Itoa(low), strconv.Itoa(low+distance))}
	case "uuidv4":
		hex := choose("abc", "def")
		return Answer{Text: draw(8, hex) + "-" + draw(4, hex) + "-4" + draw(3, hex) + "-a" + draw(3, hex) + "-" + draw(12, hex)}
	case Clock:
		return Answer{Text: choose("2001-01-01T01:01:01.000000001Z", "2098-12-28T22:58:58.987654321Z")}
	}
	opaque := func() string {
		text := StandInPrefix + draw(18, letters)
		if opposite && strings.HasPrefix(call.Function, "gen") {
			return strings.Repeat(text+"\n", 4) // a template may cut PEM by its lines
		}
		return text
	}
	answer := Answer{Text: opaque()}
	if call.MakesCertificate() {
		answer.Key = call.Key
		if call.Key == "" {
			answer.Key = opaque()
		}
	}
	return answer
}

// StandIns is the Chance of the rendering that is reviewed.
func StandIns(call Call) (Answer, error) { return StandIn(call, "", false), nil }

// Generate answers a call as Helm would.
func Generate(call Call) (Answer, error) {
	if call.Function == Clock {
		return Answer{Text: time.Now().UTC().Format(time.RFC3339Nano)}, nil
	}
	args := append([]any{}, call.Args...)
	if call.Signer.Text != "" {
		encode := base64.StdEncoding.EncodeToString
		signer, err := callSprig("buildCustomCert", encode([]byte(call.Signer.Text)), encode([]byte(call.Signer.Key)))
		if err != nil {
			return Answer{}, err
		}
		args = append(args, signer.Interface())
	}
	if call.Key != "" {
		args = append(args, call.Key)
	}
	result, err := callSprig(call.Function, args...)
	switch {
	case err != nil:
		return Answer{}, err
	case call.MakesCertificate():
		return Answer{Text: result.FieldByName("Cert").String(), Key: result.FieldByName("Key").String()}, nil
	}
	return Answer{Text: fmt.Sprint(result.Interface())}, nil
}

// Decrypt undoes encryptAES.
func Decrypt(password, encrypted string) (plain string, err error) {
	defer func() {
		if recover() != nil { // sprig trusts the length and the padding
			err = fmt.Errorf("it was not encrypted with this key")
		}
	}()
	return sprigs()["decryptAES"].(func(string, string) (string, error))(password, encrypted)
}

// callSprig goes by reflection, since sprig does not export its type for certificates.
func callSprig(function string, args ...any) (reflect.Value, error) {
	var values []reflect.Value
	for _, arg := range args {
		values = append(values, reflect.ValueOf(arg))
	}
	results := reflect.ValueOf(sprigs()[function]).Call(values)
	err, _ := results[len(results)-1].Interface().(error)
	return results[0], err
}
