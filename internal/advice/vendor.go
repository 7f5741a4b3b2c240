// Package advice words the commands and the YAML that several messages propose.
package advice

// Vendor returns the command that vendors one environment, or a set with none, and leaves the others alone.
func Vendor(environment string) string {
	if environment == "" {
		return "kubectl addons vendor"
	}
	return "kubectl addons vendor -e " + environment
}
