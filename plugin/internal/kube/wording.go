package kube

import (
	"regexp"
	"strings"
)

// The server gives the errors below no reason of their own, so their wording is all there is.
// No other file matches on it.

// IsWebhookDown reports that an admission or conversion webhook did not answer.
func IsWebhookDown(err error) bool {
	return mentions(err, "failed calling webhook", "conversion webhook for")
}

var webhookService = regexp.MustCompile(`https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc`)

// WebhookOf names the webhook that did not answer.
func WebhookOf(err error) string {
	if m := webhookService.FindStringSubmatch(err.Error()); m != nil {
		return "the webhook behind Service " + m[2] + "/" + m[1]
	}
	return "a webhook"
}

// IsDenied reports that a webhook or an admission policy said no.
func IsDenied(err error) bool { return mentions(err, "denied the request", "denied request") }

// IsDeniedByBinding reports that the ValidatingAdmissionPolicyBinding of that name said no.
func IsDeniedByBinding(err error, name string) bool { return mentions(err, "binding '"+name+"'") }

// IsMalformed reports that an applied object does not fit its kind's schema.
func IsMalformed(err error) bool {
	return mentions(err, "failed to create typed patch object", "to proper version", "illegal base64 data")
}

var undeclared = regexp.MustCompile(`(\.\S+): field not declared in schema`)

// UndeclaredField returns the path of a field that an applied object's schema lacks, such as .spec.ports[port=80].mode, or "".
func UndeclaredField(err error) string {
	if m := undeclared.FindStringSubmatch(err.Error()); m != nil {
		return m[1]
	}
	return ""
}

// IsEscalation reports a role or binding that grants more than the user holds.
func IsEscalation(err error) bool { return mentions(err, "attempting to grant RBAC") }

// IsDryRunUnsupported reports a webhook with side effects, which a dry run cannot pass.
func IsDryRunUnsupported(err error) bool { return mentions(err, "does not support dry run") }

// IsAllocated reports a Service whose node port or address another Service holds.
func IsAllocated(err error) bool {
	return mentions(err, "port is already allocated", "IP is already allocated")
}

func isBrokenConnection(err error) bool {
	return mentions(err, "stream error", "broken pipe", "server closed idle")
}

func mentions(err error, phrases ...string) bool {
	for _, p := range phrases {
		if err != nil && strings.Contains(err.Error(), p) {
			return true
		}
	}
	return false
}
