package inventory

import "slices"

// RememberHelmRelease notes that the addon has objects of a release. Copies of the record keep their list.
func (r *Record) RememberHelmRelease(release string) {
	if !slices.Contains(r.HelmReleases, release) {
		r.HelmReleases = append(slices.Clone(r.HelmReleases), release)
	}
}

// ForgetHelmReleases is for releases that Helm no longer lists.
func (r *Record) ForgetHelmReleases(releases ...string) {
	r.HelmReleases = slices.DeleteFunc(slices.Clone(r.HelmReleases), func(name string) bool { return slices.Contains(releases, name) })
}
