package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"example.com/kubectl-addons/internal/yamlfile"
)

// maxPiped ends a stream that would not, such as that of `yes`.
const maxPiped = 8 << 20

// valuesFile is the content of one --values.
type valuesFile struct {
	name string
	data []byte
}

func readValuesFiles(names []string, stdin io.Reader) ([]valuesFile, error) {
	if i := slices.Index(names, "-"); i >= 0 && slices.Contains(names[i+1:], "-") {
		return nil, errors.New("--values - is given twice, and standard input can be read only once: give the other values as a file")
	}
	var files []valuesFile
	for _, name := range names {
		file, err := readValuesFile(name, stdin)
		if err != nil {
			return nil, fmt.Errorf("--values: %w", err)
		}
		files = append(files, file)
	}
	return files, nil
}

func readValuesFile(name string, stdin io.Reader) (valuesFile, error) {
	if name == "-" {
		if isTerminal(stdin) {
			return valuesFile{}, errors.New("- stands for standard input, which is a terminal here: pipe the values in")
		}
		return readPiped(yamlfile.StandardInput, stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return valuesFile{}, err
	}
	defer file.Close()
	// A shell's <(COMMAND) is a pipe too.
	if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return readPiped(name, file)
	}
	data, err := io.ReadAll(file)
	return valuesFile{name, data}, err
}

// readPiped refuses an empty stream, which is all that shows of a command that failed to decrypt.
func readPiped(name string, r io.Reader) (valuesFile, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxPiped+1))
	switch {
	case err != nil:
		return valuesFile{}, err
	case len(data) > maxPiped:
		return valuesFile{}, fmt.Errorf("%s holds more than %d MiB, which is too much for NAME: VALUE pairs", name, maxPiped>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return valuesFile{}, fmt.Errorf("%s is empty, so the command that feeds it may have failed; to pass no values, send {}", name)
	}
	return valuesFile{name, data}, nil
}
