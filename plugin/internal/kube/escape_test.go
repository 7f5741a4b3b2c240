package kube

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestTextSurvivesAServerThatReadsJSONAsYAML(t *testing.T) {
	characters := []rune("a \"\\\n~\u007f\u0080\u0085\u009f\u00a0é\u2028\ufeff\ufffd\ufffe\uffff😀")
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := make([]rune, random.IntN(8))
		for i := range text {
			text[i] = characters[random.IntN(len(characters))]
		}
		data, _ := json.Marshal(map[string]string{"text": string(text)})
		var got map[string]string
		if err := yaml.Unmarshal(escapeForYAML(data), &got); err != nil || got["text"] != string(text) {
			t.Fatalf("%q became %q: %v", string(text), got["text"], err)
		}
	}
}
