package sources

import (
	"fmt"
	"slices"

	"example.com/kubectl-addons/internal/redact"
	"example.com/kubectl-addons/lock"
)

// unhashed returns the lock's sources that url may be, where the lock hides a query value without
// a hash of it, as early releases did. Such an entry fits any value, so it pins nothing by itself.
func (s *session) unhashed(kind, url, ref string) []lock.Source {
	wanted := lock.Source{Kind: kind, URL: redact.URL(url), Ref: ref}
	if wanted.URL == redact.SourceURL(url) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.binding.Sources), func(source lock.Source) bool { return !sameSource(source, wanted) })
}

// contentAmong fetches a source past the cache, and lets the bytes prove which of the candidates it is.
func (s *session) contentAmong(candidates []lock.Source, get func() ([]byte, error)) ([]byte, error) {
	data, err := get()
	if err != nil {
		return nil, err
	}
	checksum := s.client.Cache.Put(data)
	for _, source := range candidates {
		if source.Checksum == checksum {
			s.record(source)
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s no longer gives what %s has, and the lock cannot tell whether you changed the hidden value or upstream changed the content; "+
		"review the change with `kubectl addons vendor --update`", describe(candidates[0]), lock.FileName)
}

// noteIfReplaced tells the user when a new hidden value brought other bytes. They may have meant only to renew a token.
func (s *session) noteIfReplaced(now lock.Source) {
	now.URL = redact.URL(now.URL)
	replaced := false
	for _, old := range s.binding.Sources {
		old.URL = redact.URL(old.URL)
		if old == now {
			return
		}
		replaced = replaced || sameSource(old, now)
	}
	if replaced {
		s.note("%s has a new hidden value, and gives other content than the lock had", describe(now))
	}
}
