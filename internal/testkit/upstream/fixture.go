package upstream

import "testing"

// Fixture is a Server for one test, with short forms that fail the test on an error.
type Fixture struct {
	*Server
	t testing.TB
}

// New starts a Server that ends with the test.
func New(t testing.TB) *Fixture {
	t.Helper()
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return &Fixture{s, t}
}

// Must returns the text of a call such as Publish, Git or ServeReferenceSet, or fails the test.
func (f *Fixture) Must(result string, err error) string {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

// Tag publishes files at a tag, moving it if it exists, and returns the commit.
func (f *Fixture) Tag(repo, tag string, files map[string]string) string {
	f.t.Helper()
	return f.Must(f.Publish(repo, Commit{Files: Files(files), Tag: tag}))
}

// Branch commits files on a branch and returns the commit.
func (f *Fixture) Branch(repo, branch string, files map[string]string) string {
	f.t.Helper()
	return f.Must(f.Publish(repo, Commit{Files: Files(files), Branch: branch}))
}

// Image is PushImage.
func (f *Fixture) Image(ref string, platforms ...string) string {
	f.t.Helper()
	return f.Must(f.PushImage(ref, platforms...))
}

// Chart is PublishChart.
func (f *Fixture) Chart(repo string, files map[string]string) {
	f.t.Helper()
	f.Must("", f.PublishChart(repo, Files(files)))
}
