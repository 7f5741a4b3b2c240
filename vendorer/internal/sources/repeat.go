package sources

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/vendorer/internal/fetch"
	"example.com/kubectl-addons/vendorer/internal/helm"
)

// keptWork is what builds of one addon with other patches or values have in common.
type keptWork struct {
	sources fetch.Memo[renderedSource]
	charts  helm.Parsed
}

// renderedSource is a source's objects before any patch, and the session that read them.
type renderedSource struct {
	objects []*unstructured.Unstructured
	session *session
}

func (s *session) varies() bool { return s.options.Varies != nil && s.options.Varies(s.addon.ID()) }

// renderOnce is render, shared between builds that differ only in what comes after it. A chart sees too much of an addon for that.
func (s *session) renderOnce() ([]*unstructured.Unstructured, error) {
	if s.addon.Source.Helm != nil || !s.varies() {
		return s.render()
	}
	source, _ := json.Marshal(s.addon.Source) // it was decoded from JSON
	key := fmt.Sprintf("%s %s %q %q %d %q", s.addon.ID(), source, s.addon.Namespace, s.version, s.mode, s.binding.Sources)
	shared, err := s.kept.sources.Get(key, func() (renderedSource, error) {
		reader := s.newSession(s.ctx, s.addon, &s.binding, s.mode)
		reader.version, reader.apis = s.version, s.apis
		objects, err := reader.render()
		return renderedSource{objects, reader}, err
	})
	if shared.session.hasChart {
		return s.render()
	}
	s.version, s.licensed = shared.session.version, slices.Clone(shared.session.licensed)
	maps.Copy(s.sources, shared.session.sources)
	maps.Copy(s.notes, shared.session.notes)
	return object.Copies(shared.objects), err
}
