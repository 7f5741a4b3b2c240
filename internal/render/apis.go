package render

import (
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
)

// addAPIs learns which APIs the templates ask for.
func (w *world) addAPIs(f template.FuncMap) {
	ask := func(api any) any {
		if text, ok := api.(string); ok {
			w.askedAPI(text)
		}
		return api
	}
	f[askFunction] = ask
	f[listFunction] = func(list any) any {
		w.noteListed()
		w.listed = true
		return list
	}
	has := sprigs()["mustHas"].(func(any, any) (bool, error))
	f["has"] = func(item, list any) (bool, error) {
		if _, isAPIs := list.(common.VersionSet); isAPIs {
			w.listed = false
			ask(item)
		}
		return has(item, list)
	}
	f["mustHas"] = f["has"]
}

// noteListed takes a list of APIs that was not just searched for one to have been read whole.
func (w *world) noteListed() {
	if w.listed {
		w.askedAPI(AllAPIs)
	}
	w.listed = false
}
