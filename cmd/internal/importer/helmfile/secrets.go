package helmfile

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/kubectl-addons/cmd/internal/importer"
	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/yamlfile"
)

var (
	// reference is what helmfile looks up in a secret store.
	reference = regexp.MustCompile(`ref\+\w+://`)
	// fetchedKey is a line of a template that gives a key a value from such a store.
	fetchedKey = regexp.MustCompile(`([\w./-]+)["']?: +[^:\n]*(?:ref\+\w+://|fetchSecretValue|expandSecretRefs)`)
)

// markAll is for values from `secrets`. Only text can be a variable.
func (e *evaluation) markAll(r release, values map[string]any) {
	importer.Mark(values, func(at object.Pointer, value any) (importer.Secret, bool) {
		switch value := value.(type) {
		case string:
			return importer.Secret{Text: value}, value != ""
		case bool, int64, float64:
			e.omit("the secret "+importer.Dotted(at), r.Name, "only text can be a secret variable, so this number or boolean is written into the values, unless its key says that it is a password")
		}
		return importer.Secret{}, false
	})
}

// readSecrets returns the values of a file in `secrets`. If it cannot be decrypted, sops still shows its keys.
func (e *evaluation) readSecrets(s *state, r release, name string) (map[string]any, error) {
	data, err := readFile(name)
	if err == nil && isPlainFile(name) && yamlfile.CheckDecrypted(name, data) == nil {
		return readAsHelm(name)
	}
	values, failure := e.decrypt(s, name)
	if failure == nil {
		return values, nil
	}
	values, err = readAsHelmfile(name)
	if err != nil || values["sops"] == nil {
		return nil, fmt.Errorf("decrypting %s takes helmfile, the helm-secrets plugin and the key: %w", name, failure)
	}
	delete(values, "sops")
	e.omit("the text in "+filepath.Base(name), r.Name, "helmfile could not decrypt it, which takes the helm-secrets plugin and the key")
	object.Walk(values, func(at object.Place, value any) bool {
		text, _ := value.(string)
		switch {
		case !strings.HasPrefix(text, "ENC["):
		case strings.HasSuffix(text, "type:str]"):
			at.Exact.Set(values, importer.Secret{Unknown: true})
		default:
			cut := strings.LastIndex(string(at.Exact), "/")
			parent, _ := at.Exact[:cut].Get(values).(map[string]any)
			delete(parent, object.UnescapeStep(string(at.Exact[cut+1:])))
			e.omit(importer.Dotted(at.Exact), r.Name, "it is an encrypted number or boolean; write it into the values")
		}
		return true
	})
	return values, nil
}

// decrypt passes a file as an environment's secrets. Those of a release, `helmfile build` would embed still encrypted.
func (r *reader) decrypt(s *state, name string) (map[string]any, error) {
	if !strings.Contains(name, "://") {
		name, _ = filepath.Abs(name) // it has been found from the current folder
	}
	if values, isDone := r.decrypted[name]; isDone {
		return runtime.DeepCopyJSON(values), nil
	}
	built, err := r.buildText(filepath.Dir(s.path), fmt.Sprintf("environments: {default: {secrets: [%q]}}\n---\nreleases: [{name: any, chart: no/chart}]", name))
	if err != nil {
		return nil, err
	}
	r.decrypted[name] = built.RenderedValues
	return runtime.DeepCopyJSON(built.RenderedValues), nil
}

// markReferences is for those that helmfile looks up only when it installs.
func (e *evaluation) markReferences(s *state, values map[string]any) {
	importer.Mark(values, func(_ object.Pointer, value any) (importer.Secret, bool) {
		text, _ := value.(string)
		switch {
		case !reference.MatchString(text):
			return importer.Secret{}, false
		case e.ReadSecrets:
			return e.lookUp(s, text), true
		}
		return importer.Secret{Unknown: true}, true
	})
}

// lookUp has helmfile resolve a reference, which it does for one in a values file.
func (r *reader) lookUp(s *state, text string) importer.Secret {
	key := filepath.Dir(s.path) + "\x00" + text
	if _, isDone := r.resolved[key]; !isDone {
		found, isText := r.embedReference(filepath.Dir(s.path), text).(string)
		r.resolved[key] = importer.Secret{Text: found, Unknown: !isText || found == text}
	}
	return r.resolved[key]
}

// embedReference returns nil if it fails, and the importer then names the variable that has no value.
func (r *reader) embedReference(dir, text string) any {
	scratch, err := os.MkdirTemp("", "kubectl-addons-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(scratch)
	file := filepath.Join(scratch, "values.yaml")
	values, _ := json.Marshal(map[string]string{"value": text})
	if os.WriteFile(file, values, 0o600) != nil {
		return nil
	}
	built, err := r.buildText(dir, fmt.Sprintf("releases: [{name: any, chart: no/chart, values: [%q]}]", file))
	if err != nil || len(built.Releases[0].Values) != 1 {
		return nil
	}
	found, _ := valuesOf(file, built.Releases[0].Values[0])
	return found["value"]
}

// markFromTemplate finds the secrets in what a template gave: those that it fetches, and those of the environment.
func (e *evaluation) markFromTemplate(name string, values map[string]any) {
	if e.plain != nil && name == e.plain.path {
		return
	}
	fetched, template := fetchedKeys(name), textOf(name)
	importer.Mark(values, func(at object.Pointer, value any) (importer.Secret, bool) {
		text, _ := value.(string)
		isFetched := slices.ContainsFunc(fetched, func(key string) bool { return strings.HasSuffix(string(at), "/"+object.EscapeStep(key)) })
		isFromSecret := text != "" && e.hasSecret(text) && (importer.IsDistinctive(text) || !spellsOut(template, at, text))
		return importer.Secret{Text: text}, text != "" && !reference.MatchString(text) && (isFetched || isFromSecret)
	})
}

// spellsOut reports a text that the template itself gives to that key, as it may "postgres", which is also the password.
func spellsOut(template string, at object.Pointer, text string) bool {
	key := object.UnescapeStep(path.Base(string(at)))
	return strings.Contains(strings.NewReplacer(`"`, "", "'", "").Replace(template), key+": "+text)
}

// markSets is markFromTemplate for `set`, once that is among the values.
func (e *evaluation) markSets(s *state, r release, values map[string]any) {
	if e.plain != nil {
		return
	}
	isFetched := slices.Contains(fetchedKeys(s.path), "value") && strings.Contains(textOf(s.path), "fetchSecretValue")
	// secrets has the dotted paths that each was set at.
	secrets := map[string][]string{}
	for _, set := range slices.Concat(r.Set, r.SetString) {
		for _, text := range append([]string{set.Value}, set.Values...) {
			if text != "" && (e.hasSecret(text) || isFetched && !strings.Contains(textOf(s.path), text)) {
				secrets[text] = append(secrets[text], dottedName(set.Name))
			}
		}
	}
	importer.Mark(values, func(at object.Pointer, value any) (importer.Secret, bool) {
		text, _ := value.(string)
		isThere := slices.ContainsFunc(secrets[text], func(name string) bool { return strings.HasPrefix(importer.Dotted(at), name) })
		return importer.Secret{Text: text}, (isThere || secrets[text] != nil && importer.IsDistinctive(text)) && !reference.MatchString(text)
	})
}

var dottedName = strings.NewReplacer(`\`, "", "[", ".", "]", "").Replace

// textOf returns "" for a file that is remote.
func textOf(name string) string {
	data, _ := readFile(name)
	return string(data)
}

func fetchedKeys(name string) (keys []string) {
	for _, match := range fetchedKey.FindAllStringSubmatch(textOf(name), -1) {
		keys = append(keys, match[1])
	}
	return keys
}

func (e *evaluation) hasSecret(text string) bool {
	if e.secretTexts == nil {
		e.secretTexts = e.readSecretTexts()
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		decoded = nil
	}
	return slices.ContainsFunc(e.secretTexts, func(secret string) bool {
		// A login is encoded as USER:PASSWORD.
		isEncoded := string(decoded) == secret || strings.HasSuffix(string(decoded), ":"+secret)
		return text == secret || isEncoded || importer.IsDistinctive(secret) && strings.Contains(text+"\n"+string(decoded), secret)
	})
}

// readSecretTexts returns the environment's values that come from its `secrets`, a secret store or an environment variable.
func (e *evaluation) readSecretTexts() []string {
	texts := append([]string{}, processSecrets()...)
	states := e.states
	if e.plain != nil {
		states = slices.Concat(e.embedded[true].states, e.embedded[false].states)
	}
	for _, s := range states {
		var secretFiles []map[string]any
		var fetched []string
		for _, entry := range s.Environments[e.name].Secrets {
			files, _ := s.find(fileOf(entry), "Warn")
			for _, file := range files {
				keys, _ := readAsHelmfile(file) // helmfile has read it
				secretFiles = append(secretFiles, keys)
			}
		}
		for _, entry := range slices.Concat(s.Values, s.Environments[e.name].Values) {
			fetched = append(fetched, fetchedKeys(s.resolve(fileOf(entry)))...)
		}
		object.Walk(s.RenderedValues, func(at object.Place, value any) bool {
			text, _ := value.(string)
			isEncrypted := slices.ContainsFunc(secretFiles, func(keys map[string]any) bool { return at.Exact.Get(keys) != nil })
			isFetched := slices.ContainsFunc(fetched, func(key string) bool { return strings.HasSuffix(string(at.Exact), "/"+object.EscapeStep(key)) })
			if reference.MatchString(text) {
				text, isFetched = e.lookUp(s, text).Text, true
			}
			if text != "" && (isEncrypted || isFetched) {
				texts = append(texts, text)
			}
			return true
		})
	}
	return texts
}
