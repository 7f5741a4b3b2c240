package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/kubectl-addons/internal/object"
)

// In doubt a value counts as a secret: a variable too many gives the same objects, and one too few puts a password into git.

// place is where a value is, and what the keys above it say of it.
type place struct {
	path string
	// words are those of the nearest key, or of the name beside a `value`.
	words []string
	under surroundings
}

type surroundings int

const (
	anything surroundings = iota
	// aboutSecret is a mapping such as `credentials`, which may hold settings as well as secrets.
	aboutSecret
	// insideSecret is the data of a Secret.
	insideSecret
	// namingSecret is a mapping such as `secretKeyRef`, whose texts name a Secret and its keys.
	namingSecret
)

var (
	passwordWord = wordIn(`\w*(password|passwd|passphrase)|pass|pwd|pw|\w*token|\w*(api|access|secret|private|license)key|clientsecret|salt|pepper|dsn|pat`)
	// holderWord ends the key of what may be a secret, or a mapping or list of them.
	holderWord = wordIn(`secrets?|credentials?|creds|passwords|tokens|dockerconfigjson|kubeconfig|authorization|keytab`)
	// keyKind comes before "key" where that is a cryptographic one, and not a mapping's.
	keyKind = wordIn(`api|access|secret|private|licen[sc]e|encryption|encrypt|signing|master|routing|service|account|shared|auth|app|application|` +
		`client|fernet|ssh|tls|ssl|ca|server|session|cookie|hmac|jwt|gossip|unseal|root|admin|integration|ingestion|write|storage|consumer|deploy|agent|cipher|crypto`)
	// secretUse comes before "secret" where that is the name of a Secret.
	secretUse = wordIn(`tls|ssl|ca|certs?|certificates?|pull|credentials?|creds|password|config|configuration|env|license|extra|custom|user|keystore|truststore|` +
		`registry|docker|image|ingress|storage|s3|aws|gcs|cloud|backup|target|db|database|etcd|account|sa|k8s|kubernetes`)
	namingWord  = wordIn(`existing|exist|from|refs?|external|mounts?|selector|volumes?`)
	contentWord = wordIn(`contents?|data|envs?|vars|variables|files|values|extra|literals`)
	// encodingWord may follow the word that counts, as in passwordHash.
	encodingWord = wordIn(`base64|b64|\d+|hash|hashed|value|pem|json|string|plain|text|encoded|contents?|data`)
	settingWord  = wordIn(`\w*names?|namespaces?|path|file|dir|type|kind|version|mode|provider|source|backend|driver|engine|method|policy|format|region|` +
		`user|email|host|port|server|registry|url|endpoint|address|key|keys|prefix|suffix|ttl|interval|duration|period|timeout|mtime|class|role|arn|image|tag|repository|enabled|create`)
	metadataWord = wordIn(`annotations|labels|metadata`)

	wordPattern = regexp.MustCompile(`[A-Z]+[a-z]*\d*|[a-z]+\d*|\d+`)
	acronym     = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)
)

func wordIn(alternatives string) func(string) bool {
	return regexp.MustCompile(`^(` + alternatives + `)$`).MatchString
}

// wordsOf splits adminPassword, ADMIN_PASSWORD and admin-password alike.
func wordsOf(key string) []string {
	words := wordPattern.FindAllString(acronym.ReplaceAllString(key, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// ending returns a key's last two words that count.
func ending(words []string) (before, last string) {
	for len(words) > 1 && encodingWord(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	words = append([]string{"", ""}, words...)
	return words[len(words)-2], strings.TrimRight(words[len(words)-1], "0123456789")
}

// field returns the place of a key of the mapping at p.
func (p place) field(mapping map[string]any, key string) place {
	next := place{path: strings.TrimPrefix(p.path+"."+key, "."), words: wordsOf(key), under: p.surroundings()}
	has := func(sibling string) bool { return mapping[sibling] != nil && mapping[sibling] != "" }
	switch name := object.Get[string](mapping, "name"); {
	case key == "value" && name != "":
		next.words = wordsOf(name)
	case key == "value" && len(mapping) == 1:
		next.words = p.words
	case key == "data" && mapping["kind"] == "Secret":
		next.words = []string{"string", "data"}
	case key == "secretKey" && (has("secretName") || has("remoteRef")):
		next.under = namingSecret
	case key == "key" && (has("crt") || has("cert") || has("certificate")):
		next.words = []string{"private", "key"}
	}
	return next
}

// item returns the place of an item of the list at p. It goes by the item's name, which holds where environments differ in order.
func (p place) item(list []any, i int) place {
	step := strings.TrimPrefix(object.UnescapeStep(string(object.Pointer("").Item(list, i))[1:]), "name=")
	p.path = fmt.Sprintf("%s[%s]", p.path, step)
	return p
}

// surroundings says what the fields of the mapping at p are.
func (p place) surroundings() surroundings {
	if len(p.words) == 0 {
		return p.under
	}
	last := p.words[len(p.words)-1]
	isAboutSecrets := slices.ContainsFunc(p.words, holderWord)
	switch {
	case metadataWord(last):
		return anything
	case p.under == insideSecret, slices.Equal(p.words, []string{"string", "data"}), slices.Contains(p.words, "secure") && last == "data":
		return insideSecret
	case isAboutSecrets && (slices.ContainsFunc(p.words, namingWord) || slices.Contains(p.words, "pull") && last == "secrets" || last == "keys" || last == "names"):
		return namingSecret
	case contentWord(last) && (isAboutSecrets || p.under == aboutSecret), isAboutSecrets && p.words[0] == "env":
		return insideSecret
	case holderWord(last) && (last != "secrets" || len(p.words) == 1):
		return aboutSecret
	}
	return anything
}

// holdsSecret reports a text that is a secret because of where it is.
func (p place) holdsSecret(text string) bool {
	if isInert(text) {
		return false
	}
	before, last := ending(p.words)
	isName := len(validation.IsDNS1123Subdomain(strings.ReplaceAll(strings.ToLower(text), "_", "-"))) == 0 && !looksRandom(text)
	switch {
	case p.under == insideSecret:
		return true
	case isName && (p.under == namingSecret || slices.ContainsFunc(p.words, namingWord) && slices.ContainsFunc(p.words, holderWord)):
		return false
	case passwordWord(last):
		return before != "proxy" || last != "pass"
	case last == "key":
		// passwordSecretKey names a key of a Secret.
		namesKey := isName && before == "secret" && len(p.words) > 2 && (secretUse(p.words[len(p.words)-3]) || passwordWord(p.words[len(p.words)-3]))
		return keyKind(before) && !namesKey || before != "public" && looksRandom(text)
	case last == "secret":
		return !isName || !secretUse(before)
	case last == "secrets":
		return !isName
	case holderWord(last):
		return true
	case last == "auth", last == "keys":
		return looksRandom(text)
	}
	return p.under == aboutSecret && !settingWord(last)
}

// holdsSecretNumber reports a password of digits. A small number under such a key is a count or a switch.
func (p place) holdsSecretNumber(number int64) bool {
	_, last := ending(p.words)
	return number >= 1000 && p.under != namingSecret && (passwordWord(last) || last == "secret" || last == "pin" || last == "key" && p.holdsSecret(fmt.Sprint(number)))
}

// IsSecret reports whether a setting of that name and text holds a secret.
func IsSecret(name, text string) bool {
	return place{words: wordsOf(name)}.holdsSecret(text) || looksSecret(text)
}
