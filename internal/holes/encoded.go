package holes

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MinStandIn is the length from which a stand-in inside a longer text is not there by chance.
const MinStandIn = 5

// Encode is a template's b64enc.
func Encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// Layers returns a value, followed by each text that undoing base64 gives.
func Layers(value string) []string {
	layers := []string{value}
	for {
		data, err := base64.StdEncoding.DecodeString(value)
		isExact := err == nil && Encode(string(data)) == value // the decoder passes over line ends
		value = string(data)
		isBinary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
		if !isExact || value == "" || !utf8.ValidString(value) || strings.ContainsFunc(value, isBinary) {
			return layers
		}
		layers = append(layers, value)
	}
}

// Plain returns the last of Layers.
func Plain(value string) string {
	layers := Layers(value)
	return layers[len(layers)-1]
}
