// Package wording recognises the errors of the clouds and their SDKs that have no type or code of their own.
// No other file matches on their text, so a cloud that rewords one needs a change only here.
package wording

import (
	"slices"
	"strings"
)

// AKSIsBusy reports whether the message of a 409 says that another operation runs.
func AKSIsBusy(message string) bool { return mentions(message, "progress") }

// GKEIsBusy reports whether a response says that another operation runs. GKE answers 400 to that, as to a bad request.
func GKEIsBusy(body string) bool {
	return mentions(body, "incompatible operation", "Please wait and try again", "currently being", "CLUSTER_ALREADY_HAS_OPERATION")
}

// AzureLoginFailed reports an error of azidentity, which exports a type for only some of them.
func AzureLoginFailed(err error) bool { return err != nil && mentions(err.Error(), "Credential") }

// AWSLoginFailed reports that the SDK found no credentials to sign a request with.
func AWSLoginFailed(err error) bool { return err != nil && mentions(err.Error(), "get identity") }

// EKSHasFieldConflict reports whether an addon or its update failed over fields that another manager owns.
func EKSHasFieldConflict(failure string) bool { return mentions(failure, "ConfigurationConflict") }

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
