package yamlfile

import (
	"strings"
	"testing"
)

func TestAnEncryptedFileIsRecognised(t *testing.T) {
	const enc = "ENC[AES256_GCM,data:aA==,iv:aA==,tag:aA==,type:str]"
	const sopsYAML = "A: " + enc + "\nsops:\n  mac: " + enc + "\n"
	for _, c := range []struct{ name, data, want string }{
		{"my values.yaml", sopsYAML, "with sops; variables can be piped in decrypted: sops -d 'my values.yaml' | kubectl"},
		{"v.enc", sopsYAML, "sops -d --input-type yaml --output-type yaml v.enc |"},
		{StandardInput, sopsYAML, "sops -d FILE |"},
		{"v.json", "{\n\t\"A\": \"" + enc + "\",\n\t\"sops\": {\"mac\": \"" + enc + "\"}\n}", "sops -d v.json |"},
		{"v.enc", `{"data": "` + enc + `", "sops": {"mac": "` + enc + `"}}`, "sops -d v.enc |"},
		{"v.env", "A=" + enc + "\nsops_mac=" + enc + "\n", "sops -d --input-type dotenv --output-type yaml v.env |"},
		{"v.age", "age-encryption.org/v1\n-> X25519 \xff", "age -d -i KEY_FILE v.age |"},
		{"v.age", "\n-----BEGIN AGE ENCRYPTED FILE-----\nYWdl\n", "age -d -i KEY_FILE v.age |"},
		{"v.yaml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n", "ansible-vault view v.yaml |"},
		{"v.yaml", "A: b\nC: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n", "v.yaml:2: this value is still encrypted"},
		{"v.asc", "-----BEGIN PGP MESSAGE-----\n", "gpg -d v.asc |"},
		{"v.yaml", "\x00GITCRYPT\x00\x01", "git-crypt unlock"},

		{"v.yaml", "", ""},
		{"v.yaml", "sops: {enabled: true}\nnote: " + enc + "\n", ""},
		{"v.yaml", "extraObjects:\n- kind: SopsSecret\n  sops:\n    mac: " + enc + "\n", ""},
		{"v.yaml", "key: |\n  -----BEGIN AGE ENCRYPTED FILE-----\n", ""},
	} {
		for _, data := range []string{c.data, "\ufeff" + strings.ReplaceAll(c.data, "\n", "\r\n")} {
			err := CheckDecrypted(c.name, []byte(data))
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q: got %v, want %q", data, err, c.want)
			}
		}
	}
}
