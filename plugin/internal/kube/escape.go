package kube

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

func isNotPlainYAML(r rune) bool {
	return 0x7f <= r && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff
}

// escapeForYAML is for servers that read an apply patch as YAML, which refuses or folds a few characters that JSON leaves bare.
func escapeForYAML(data []byte) []byte {
	var escaped []byte
	for {
		i := bytes.IndexFunc(data, isNotPlainYAML)
		if i < 0 && escaped == nil {
			return data
		}
		if i < 0 {
			return append(escaped, data...)
		}
		r, size := utf8.DecodeRune(data[i:])
		escaped = fmt.Appendf(escaped, `%s\u%04x`, data[:i], r)
		data = data[i+size:]
	}
}
