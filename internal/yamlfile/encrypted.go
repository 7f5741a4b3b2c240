package yamlfile

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// StandardInput is the name of what was piped in.
const StandardInput = "standard input"

// wholeFile lists the tools that encrypt a file as a whole, by how their output starts.
var wholeFile = []struct{ start, tool, command string }{
	{"age-encryption.org/", "age", "age -d -i KEY_FILE"},
	{"-----BEGIN AGE ENCRYPTED FILE-----", "age", "age -d -i KEY_FILE"},
	{"$ANSIBLE_VAULT;", "ansible-vault", "ansible-vault view"},
	{"-----BEGIN PGP MESSAGE-----", "PGP", "gpg -d"},
}

var (
	sopsDotenv = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	vaultValue = regexp.MustCompile(`!vault +\|[-+]?\s+\$ANSIBLE_VAULT;`)
)

// CheckDecrypted refuses a file of values that is still encrypted, and says how to pass it decrypted.
func CheckDecrypted(name string, data []byte) error {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	refuse := func(tool, command string) error {
		file := shellescape.Quote(name)
		if name == StandardInput {
			file = "FILE"
		}
		return fmt.Errorf("%s is still encrypted with %s; variables can be piped in decrypted: %s %s | kubectl addons install --values -", name, tool, command, file)
	}
	for _, format := range wholeFile {
		if bytes.HasPrefix(bytes.TrimSpace(data), []byte(format.start)) {
			return refuse(format.tool, format.command)
		}
	}
	if command := sopsCommand(name, data); command != "" {
		return refuse("sops", command)
	}
	if bytes.HasPrefix(data, []byte("\x00GITCRYPT\x00")) {
		return fmt.Errorf("%s is still encrypted with git-crypt: run `git-crypt unlock` first", name)
	}
	if at := vaultValue.FindIndex(data); at != nil {
		line := 1 + bytes.Count(data[:at[0]], []byte("\n"))
		return fmt.Errorf("%s:%d: this value is still encrypted with ansible-vault, whose `view` decrypts only whole files: encrypt the file instead of the value", name, line)
	}
	return nil
}

// sopsCommand returns the command that decrypts a sops file, or "" for any other. It goes by sops's own
// top-level key, since plain values may well carry an encrypted object for an operator to decrypt.
func sopsCommand(name string, data []byte) string {
	if !bytes.Contains(data, []byte("ENC[")) {
		return ""
	}
	if sopsDotenv.Match(data) {
		return "sops -d --input-type dotenv --output-type yaml"
	}
	documents, _ := parse(name, data) // whoever reads the file reports its syntax
	if len(documents) == 0 || !strings.HasPrefix(field(child(documents[0], "sops"), "mac"), "ENC[") {
		return ""
	}
	// sops takes the format from the name, and treats a file of any other name as one blob called data.
	isBlob := len(documents[0].Content) == 4 && field(documents[0], "data") != ""
	switch extension := path.Ext(name); {
	case isBlob, name == StandardInput, extension == ".yaml", extension == ".yml", extension == ".json":
		return "sops -d"
	}
	return "sops -d --input-type yaml --output-type yaml"
}
