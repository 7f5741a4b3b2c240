package export

import "testing"

func TestDeleteHooksAreLeftOutWithANote(t *testing.T) {
	for _, engine := range engines {
		result, err := engine(request(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: last, namespace: web, annotations: {helm.sh/hook: post-delete}}}"))
		must(t, err)
		wantText(t, result.Notes, "the post-delete hook ConfigMap web/last is left out, so removing the addon will not run it")
	}
}
