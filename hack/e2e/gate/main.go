//go:build e2e

// Gate is the validating webhook of the end-to-end tests. It reads its certificate and password once, at its start,
// and denies only objects named "forbidden", with a message that tells what it read.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// It serves until it is killed, so that calls which are on their way when its pod is deleted get an answer.
	signal.Ignore(syscall.SIGTERM)
	cert, err := os.ReadFile("/tls/tls.crt")
	if err != nil {
		log.Fatal(err)
	}
	identity := fmt.Sprintf("<%s %x>", os.Getenv("PASSWORD"), sha256.Sum256(cert))
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID, Name string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": %q, "allowed": %t, "status": {"message": %q}}}`,
			review.Request.UID, review.Request.Name != "forbidden", identity)
	})
	// A connection that is kept would hide a certificate that is no longer trusted, and break when the pod is killed.
	server := &http.Server{Addr: ":8443", Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.SetKeepAlivesEnabled(false)
	log.Fatal(server.ListenAndServeTLS("/tls/tls.crt", "/tls/tls.key"))
}
