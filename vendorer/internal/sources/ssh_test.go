package sources

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"example.com/kubectl-addons/internal/testkit/testenv"
)

func newKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return key, signer
}

func serve(t *testing.T, network, address string, handle func(net.Conn)) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}

// serveSSH runs git's own upload-pack for the one user's key.
func serveSSH(t *testing.T, b *bench, host ssh.Signer, user ssh.PublicKey) string {
	git := testenv.Tool(t, "git")
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	return serve(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offered := range channels {
			channel, requests, _ := offered.Accept()
			request := <-requests
			_ = request.Reply(true, nil)
			cmd := exec.Command(git, "upload-pack", b.GitDir(strings.Split(string(request.Payload), "'")[1]))
			cmd.Stdin, cmd.Stdout, cmd.Stderr = channel, channel, channel.Stderr()
			_ = cmd.Run()
			channel.Close()
		}
	})
}

func TestSSH(t *testing.T) {
	b := newBench(t)
	b.Tag("o/r", "v1", base("app"))
	_, hostKey := newKey(t)
	userKey, user := newKey(t)
	address := serveSSH(t, b, hostKey, user.PublicKey())
	t.Setenv("PATH", "")
	entry := `source: {kustomize: "ssh://git@` + address + `/o/r//base?ref=v1"}`
	knows := func(host string, key ssh.Signer) files {
		return files{".ssh/known_hosts": knownhosts.Line([]string{host}, key.PublicKey()) + "\n"}
	}

	newHome(t, knows("other.test", hostKey))
	b.refuses(entry, "is not in ~/.ssh/known_hosts")
	newHome(t, knows(address, user))
	b.refuses(entry, "host key of "+address+" differs")
	newHome(t, knows(address, hostKey))
	b.refuses(entry, "ssh-agent")

	block, _ := ssh.MarshalPrivateKey(userKey, "")
	_, port, _ := net.SplitHostPort(address)
	newHome(t, under(".", knows(address, hostKey), files{
		".ssh/work": string(pem.EncodeToMemory(block)), ".ssh/config": "Host localhost\n  HostName 127.0.0.1\n  Port " + port + "\n  IdentityFile ~/.ssh/work\n",
	}))
	equal(t, sources(b.build(`source: {kustomize: "git@localhost:o/r/base?ref=v1"}`)), []string{"git git@localhost:o/r v1"})

	keyring := agent.NewKeyring()
	b.Must("", keyring.Add(agent.AddedKey{PrivateKey: userKey}))
	socket := filepath.Join(newHome(t, knows(address, hostKey)), "agent")
	t.Setenv("SSH_AUTH_SOCK", serve(t, "unix", socket, func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) }))
	b.dropCache()
	equal(t, names(b.build(entry)), "app")
	b.refuses(strings.Replace(entry, "/o/r", "/o/gone", 1), "does not appear to be a git repository")
}
