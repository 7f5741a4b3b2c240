package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
)

const (
	tarBlock   = 512
	tarTrailer = 2 * tarBlock
)

// region is where one file's content lies in the archive.
type region struct {
	offset, size int64
}

func (r region) reader(f *os.File) *io.SectionReader { return io.NewSectionReader(f, r.offset, r.size) }

func (r region) padding() region { return region{r.offset + r.size, -r.size & (tarBlock - 1)} }

// tarFrame writes a tar archive's headers and padding, and leaves the content of each file as it finds it.
// That lets downloads fill the archive side by side, and a later run keep what an earlier one wrote.
type tarFrame struct {
	file *os.File
	end  int64
}

func (t *tarFrame) reserve(name string, size int64) (region, error) {
	var header bytes.Buffer
	if err := tar.NewWriter(&header).WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644}); err != nil {
		return region{}, err
	}
	if err := t.append(header.Bytes()); err != nil {
		return region{}, err
	}
	content := region{t.end, size}
	t.end += size
	return content, t.append(make([]byte, content.padding().size))
}

func (t *tarFrame) add(name string, content []byte) error {
	r, err := t.reserve(name, int64(len(content)))
	if err == nil {
		_, err = t.file.WriteAt(content, r.offset)
	}
	return err
}

func (t *tarFrame) append(data []byte) error {
	n, err := t.file.WriteAt(data, t.end)
	t.end += int64(n)
	return err
}

func (t *tarFrame) finish() error {
	if err := t.append(make([]byte, tarTrailer)); err != nil {
		return err
	}
	return t.file.Truncate(t.end)
}

var errCutShort = errors.New("it is cut short")

// scan lists an archive's files without reading them. It also checks the bytes between them,
// which no digest covers.
func scan(f *os.File) (map[string]region, error) {
	files, end := map[string]region{}, int64(0)
	archive := tar.NewReader(f)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, checkTrailer(f, end)
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			return files, errCutShort
		} else if err != nil {
			return files, err
		}
		offset, err := f.Seek(0, io.SeekCurrent)
		if err != nil {
			return files, err
		}
		name, content := path.Clean(header.Name), region{offset, header.Size}
		if _, twice := files[name]; twice {
			return files, fmt.Errorf("it holds %q twice", name)
		}
		if header.Typeflag == tar.TypeReg {
			files[name] = content
		}
		padding := content.padding()
		if err := checkZero(f, padding); err != nil {
			return files, err
		}
		end = padding.offset + padding.size
	}
}

func checkTrailer(f *os.File, offset int64) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return checkZero(f, region{offset, max(tarTrailer, info.Size()-offset)})
}

func checkZero(f *os.File, r region) error {
	n, err := written(f, r)
	if errors.Is(err, io.EOF) {
		return errCutShort
	}
	if err == nil && n > 0 {
		return fmt.Errorf("byte %d should be padding", r.offset+n-1)
	}
	return err
}

// written returns the length of r up to its last byte that is not zero.
func written(f *os.File, r region) (int64, error) {
	buffer := make([]byte, min(r.size, 1<<20))
	for end := r.size; end > 0; {
		chunk := buffer[:min(end, int64(len(buffer)))]
		end -= int64(len(chunk))
		if _, err := f.ReadAt(chunk, r.offset+end); err != nil {
			return 0, err
		}
		for i, b := range slices.Backward(chunk) {
			if b != 0 {
				return end + int64(i) + 1, nil
			}
		}
	}
	return 0, nil
}
