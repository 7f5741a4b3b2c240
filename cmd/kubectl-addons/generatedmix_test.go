package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// mixedChart makes a Secret whose keys hold generated values in random forms and surroundings. A value may be in several keys.
func mixedChart(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var text strings.Builder
	const values, keys = 10, 16
	for i := range values {
		fmt.Fprintf(&text, "{{- $v%d := %s }}\n", i, pick(
			"randAlphaNum 20", "randAlpha 12", "randNumeric 15", "randAscii 30", "randBytes 18", "uuidv4", `shuffle (randAlphaNum 16)`,
			`bcrypt "word"`, `htpasswd "user" (randAlpha 9)`, `encryptAES "key" "text"`, `genPrivateKey "ed25519"`, "randInt 1000000 9000000 | toString",
		))
	}
	text.WriteString("apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\ndata:\n")
	for i := range keys {
		value := fmt.Sprintf("($v%d%s)", random.IntN(values), pick("", "", "", " | b64enc", " | sha256sum", " | b64enc | b64enc"))
		around := pick("%s", "%s", `%s\n`, `user:%s@host`, `a = 1\nsecret = %s\nb = 2\n`, `{\"token\": \"%s\"}`)
		fmt.Fprintf(&text, "  key%d: {{ printf \"%s\" %s | b64enc }}\n", i, around, value)
	}
	return text.String()
}

func TestAnyMixOfGeneratedValuesOutlivesAdoptionAndALostStore(t *testing.T) {
	for _, seed := range []uint64{1, 2, 9, 11} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u := newChartUser(t, sharedCluster(t))
			template := mixedChart(rand.New(rand.NewPCG(seed, 12)))
			t.Log(template)
			u.chart(template, "{}", "")
			u.mustTool("helm", "install", u.name, "./chart", "-n", u.name, "--create-namespace")
			byHelm := u.secret("keys")
			u.run(0, "vendor")
			u.install("--adopt")
			wantChanged(t, byHelm, u.secret("keys"))

			// Every call gets another position.
			u.chart("{{ $_ := list (randAlphaNum 5) (randAlpha 5) (randBytes 5) uuidv4 }}\n"+template, "{}", "")
			u.run(0, "vendor")
			u.install()
			wantChanged(t, byHelm, u.secret("keys"))
			u.wantSettled()

			u.install("--rotate", u.name)
			rotated := u.secret("keys")
			wantChanged(t, byHelm, rotated, slices.Sorted(maps.Keys(rotated))...)
			u.loseStore()
			u.install()
			wantChanged(t, rotated, u.secret("keys"))
		})
	}
}
