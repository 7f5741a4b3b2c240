// Package untranslated, when imported, keeps kubectl's packages from unpacking their translations at every
// start, for help texts that we never show. It is a package of its own so that it is initialised before
// them: of the packages whose imports are ready, Go takes the first by import path.
package untranslated

import "k8s.io/kubectl/pkg/util/i18n"

func init() {
	// This fails only when the translations have been loaded already, which costs nothing but time.
	_ = i18n.SetLoadTranslationsFunc(func() error { return nil })
}
