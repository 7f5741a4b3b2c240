package generated

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"example.com/kubectl-addons/internal/render"
)

var errNoSigningKey = errors.New("the key of the certificate authority is not at hand")

// answer gives a call the value that it has, if that still fits, and otherwise a new one.
func (r *run) answer(asked render.Call) (render.Answer, error) {
	i := slices.IndexFunc(r.calls, func(c *call) bool { return c.ID == asked.ID })
	if i < 0 {
		return render.StandIn(asked, r.seed, false), nil
	}
	c := r.calls[i]
	if c.value != nil {
		reason := r.misfit(c, asked)
		for reason != "" && c.readAgain() {
			reason = r.misfit(c, asked)
		}
		if reason == "" {
			c.value.Basis = basis(asked)
			return c.value.Answer, nil
		}
		c.remade = reason
	}
	c.isNew = c.isNew || c.remade == ""
	answer, err := r.generate(c, asked)
	if err != nil {
		return render.Answer{}, err
	}
	c.value, c.found = &Value{Answer: answer, Basis: basis(asked)}, nil
	return answer, nil
}

func (r *run) generate(c *call, asked render.Call) (render.Answer, error) {
	if asked.MakesCertificate() && c.onlyInChecksums() {
		return render.StandIn(asked, r.seed, false), nil // nobody will see it, or mind its expiry
	}
	if signer := r.callOf(asked.Signer); signer != nil && asked.Signer.Key == "" {
		signer.value, signer.found = nil, nil
		signer.remade = "a certificate has to be made again, and the key of its authority is stored nowhere"
		return render.Answer{}, errNoSigningKey
	}
	return render.Generate(asked)
}

// callOf returns the call that gave a certificate, or nil.
func (r *run) callOf(answer render.Answer) *call {
	for _, c := range r.calls {
		if c.value != nil && answer.Text != "" && c.value.Text == answer.Text {
			return c
		}
	}
	return nil
}

// onlyInChecksums reports a call that a chart makes when it renders a template a second time, to hash it.
func (c *call) onlyInChecksums() bool {
	return !slices.ContainsFunc(c.sites, func(s *Site) bool { return !isMinor(s.Place) || s.shows(c.Answer.Text) })
}

// basis is "" for a call whose value holds whatever its arguments become, or can be checked against them.
func basis(asked render.Call) string {
	args := asked.Args
	switch {
	case asked.MakesCertificate():
		args = args[:len(args)-1] // another lifetime is no reason for another certificate
	case asked.Function != "shuffle" && asked.Function != "genPrivateKey":
		return ""
	}
	return hashOf(fmt.Sprintf("%q %q %q", fmt.Sprint(args...), asked.Signer.Text, asked.Key))
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// misfit says why a call's value cannot stay, or returns "".
func (r *run) misfit(c *call, asked render.Call) string {
	text := c.value.Text
	fits := c.value.Basis == "" || c.value.Basis == basis(asked)
	switch asked.Function {
	case "randInt":
		number, err := strconv.Atoi(text)
		fits = err == nil && asked.Args[0].(int) <= number && number < asked.Args[1].(int)
	case "bcrypt":
		fits = isHashOf(text, asked.Args[0].(string))
	case "htpasswd":
		hash, isSameUser := strings.CutPrefix(text, asked.Args[0].(string)+":")
		fits = isSameUser && isHashOf(hash, asked.Args[1].(string))
	case "encryptAES":
		plain, err := render.Decrypt(asked.Args[0].(string), text)
		fits = err == nil && plain == asked.Args[1].(string)
	}
	switch {
	case asked.MakesCertificate() && c.value.Basis == "":
		return r.misfitOfLive(c, asked)
	case fits:
		return ""
	case asked.MakesCertificate():
		return "the certificate's names, key or authority have changed"
	}
	return "what " + asked.Function + " is given has changed"
}

func isHashOf(hash, password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
}

// misfitOfLive judges a certificate that was found on the cluster, and may have more names than it needs.
func (r *run) misfitOfLive(c *call, asked render.Call) string {
	cert := parseCertificate(c.value.Text)
	if cert == nil {
		return "what is there is no certificate"
	}
	if asked.Key != "" {
		c.value.Key = asked.Key
	}
	if _, err := tls.X509KeyPair([]byte(c.value.Text), []byte(c.value.Key)); err != nil && c.value.Key != "" {
		return "the certificate does not go with its key"
	}
	if isAuthority := len(asked.Args) == 2; isAuthority {
		return ""
	}
	for _, address := range asked.Args[1].([]any) {
		if !slices.ContainsFunc(cert.IPAddresses, net.ParseIP(fmt.Sprint(address)).Equal) {
			return "the certificate's names have changed"
		}
	}
	for _, host := range asked.Args[2].([]any) {
		if !slices.Contains(cert.DNSNames, fmt.Sprint(host)) {
			return "the certificate's names have changed"
		}
	}
	// An authority that is in no field is trusted by nobody, so it does not matter who signed.
	if signer := r.callOf(asked.Signer); asked.Signer.Text == "" || signer != nil && !signer.isShown(signer.Answer.Text) {
		return ""
	}
	if authority := parseCertificate(asked.Signer.Text); authority == nil || cert.CheckSignatureFrom(authority) != nil {
		return "the certificate is not signed by its authority"
	}
	return ""
}
