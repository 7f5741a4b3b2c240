package export

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
)

// kustomizeCannotCarry reports a character that fails kustomize's build or, for U+0085, comes out of it as a space.
func kustomizeCannotCarry(r rune) bool {
	return r >= 0x7f && r <= 0x9f || r == 0xfffe || r == 0xffff
}

func (u *unit) refuseControlCharacters(o *unstructured.Unstructured) (err error) {
	object.Walk(o.Object, func(at object.Place, value any) bool {
		text, _ := value.(string)
		if err == nil && strings.ContainsFunc(string(at.Exact)+text, kustomizeCannotCarry) {
			err = fmt.Errorf("%s cannot be exported: %s has a control character at %q, which kustomize cannot carry. "+
				"Replace that text with `patches` and vendor again; or pass --exclude %[1]s, and go on installing it", u.ID(), object.IDOf(o), at.Exact)
		}
		return err == nil
	})
	return err
}
