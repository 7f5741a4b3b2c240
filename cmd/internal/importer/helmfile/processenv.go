package helmfile

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"example.com/kubectl-addons/cmd/internal/importer"
)

// processSecrets returns the secrets among our own environment variables, which helmfile's templates may have read.
// It takes them all, since a template can compute a name, or be in a file that we never see.
func processSecrets() (texts []string) {
	for _, pair := range os.Environ() {
		name, text, _ := strings.Cut(pair, "=")
		if name != "PWD" && importer.IsSecret(name, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

var (
	readsVariable = regexp.MustCompile(`(?:\{\{-?|[(=|])\s*(?:requiredEnv|env)\s+"(\w+)"`)
	runsCommand   = regexp.MustCompile(`(?:\{\{-?|[(=|])\s*(?:exec|envExec)\s`)
)

// omitInputs lists what a template took from the machine that it ran on. Another machine, such as CI, may give it something else.
func (o *omissions) omitInputs(template string) {
	text := textOf(template)
	for _, match := range readsVariable.FindAllStringSubmatch(text, -1) {
		name := match[1]
		value, isSet := os.LookupEnv(name)
		switch {
		case !isSet:
			o.omit("the environment variable "+name, "", "it is not set here, so the values are as the helmfile gives them without it")
		case !importer.IsSecret(name, value):
			o.omit("the environment variable "+name, "", "what it is now was written out; if it is a secret or changes from run to run, make it one of the addon's `variables`")
		}
	}
	if runsCommand.MatchString(text) {
		o.omit("`exec`", filepath.Base(template), "what the command prints now was written out; if it is a secret or changes from run to run, make it one of the addon's `variables`")
	}
}

// omitInputsOfState is for the templates that make the state itself.
func (o *omissions) omitInputsOfState(s *state, environment string) {
	o.omitInputs(s.path)
	for _, entry := range s.Rest["bases"].Content {
		o.omitInputs(s.resolve(fileOf(*entry)))
	}
	for _, entry := range s.Environments[environment].Values {
		if strings.HasSuffix(fileOf(entry), templateSuffix) {
			o.omitInputs(s.resolve(fileOf(entry)))
		}
	}
}
