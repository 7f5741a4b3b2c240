package setfile

import (
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func spaces(n int) string { return strings.Repeat(" ", n) }

func blockItem(dash, indent int, lines []string) string {
	text := spaces(dash) + "-" + spaces(indent-dash-1) + lines[0] + "\n"
	for _, line := range lines[1:] {
		if line != "" {
			text += spaces(indent) + line
		}
		text += "\n"
	}
	return text
}

// appendItem adds to a mapping's list, which it starts if there is none.
func (d *document) appendItem(mapping *yaml.Node, name string, added item) []splice {
	key, list := field(mapping, name)
	var out []splice
	switch {
	case len(mapping.Content) == 0:
		return nil
	case key == nil && isFlow(mapping):
		for _, end := range d.after('}', d.offset(mapping)) {
			at := len(strings.TrimRight(d.text[:end-1], " \t\r\n,"))
			out = append(out, splice{at, at, ", " + name + ": [" + added.flow + "]"})
		}
		return out
	case key == nil:
		indent := mapping.Content[0].Column - 1
		last := len(d.lines)
		if mapping != d.root {
			_, last = d.itemLines(mapping)
		}
		for line := last; line > mapping.Line; line-- {
			out = append(out, d.insertLines(line, spaces(indent)+name+":\n"+blockItem(indent+2, indent+4, added.lines)))
		}
		return out
	case len(list.Content) > 0 && !isFlow(list):
		last := list.Content[len(list.Content)-1]
		first, end := d.itemLines(last)
		dash := indentOf(d.line(first))
		for line := end; line <= len(d.lines); line++ {
			out = append(out, d.insertLines(line, blockItem(dash, max(dash+2, last.Column-1), added.lines)))
		}
		return out
	case len(list.Content) == 0 && !isFlow(mapping):
		// `addons:`, `addons: []` and `addons: null` become a block list, and keep their comment.
		line := d.line(key.Line)
		head, _, _ := strings.Cut(line, ":")
		if at := strings.Index(line, "#"); at >= 0 {
			head += ":" + line[len(strings.TrimRight(line[:at], " \t")):]
		} else {
			head += ":"
		}
		out = append(out, splice{d.start(key.Line), d.start(key.Line + 1), head + "\n" + blockItem(key.Column+1, key.Column+3, added.lines)})
	}
	for _, end := range d.after(']', d.offset(list)) {
		at := len(strings.TrimRight(d.text[:end-1], " \t\r\n"))
		out = append(out, splice{at, at, ", " + added.flow}, splice{end - 1, end - 1, added.flow}, splice{end - 1, end - 1, ", " + added.flow})
	}
	return out
}

// itemLines returns the line of a block item's dash, and the line after its last.
func (d *document) itemLines(item *yaml.Node) (first, end int) {
	for first = item.Line; first > 1 && !strings.HasPrefix(strings.TrimSpace(d.line(first)), "-"); {
		first--
	}
	dash := indentOf(d.line(first))
	end = first + 1
	for line := end; line < len(d.lines); line++ {
		text := strings.TrimSpace(d.line(line))
		if text == "" || text[0] == '#' {
			continue
		}
		if indentOf(d.line(line)) <= dash {
			break
		}
		end = line + 1
	}
	// Comments that follow at once, indented like its fields, belong to it.
	for indentOf(d.line(end)) > dash && strings.TrimSpace(d.line(end)) != "" {
		end++
	}
	return first, end
}

func (d *document) removeItem(list *yaml.Node, index int) []splice {
	item := list.Content[index]
	var out []splice
	if !isFlow(list) {
		first, end := d.itemLines(item)
		for line := end; line <= len(d.lines); line++ {
			out = append(out, splice{d.start(first), d.start(line), ""})
		}
		return out
	}
	from := d.offset(item)
	for _, end := range d.after('}', from) {
		out = append(out, splice{from, d.skipComma(end), ""})
	}
	return out
}

func (d *document) skipComma(offset int) int {
	rest, found := strings.CutPrefix(strings.TrimLeft(d.text[offset:], " "), ",")
	if !found {
		return offset
	}
	return len(d.text) - len(strings.TrimLeft(rest, " "))
}

// setField replaces a scalar, or adds it below the first of the neighbours that the mapping has.
func (d *document) setField(mapping *yaml.Node, name, value string, neighbours ...string) []splice {
	text := quote(value)
	switch _, old := field(mapping, name); {
	case old == nil:
	case old.Style&yaml.SingleQuotedStyle != 0:
		text = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case old.Style&yaml.DoubleQuotedStyle != 0 && text == value:
		text = `"` + value + `"`
	}
	return d.writeField(mapping, name, text, neighbours...)
}

// writeField is setField for a value that is YAML already.
func (d *document) writeField(mapping *yaml.Node, name, text string, neighbours ...string) []splice {
	var out []splice
	if _, old := field(mapping, name); old != nil {
		if old.Value == "" && old.Style == 0 {
			text = " " + text
		}
		from := d.offset(old)
		for end := from; end <= d.start(old.Line)+len(d.line(old.Line)); end++ {
			out = append(out, splice{from, end, text})
		}
		return out
	}
	if len(mapping.Content) == 0 {
		return nil
	}
	key := mapping.Content[0]
	for _, neighbour := range neighbours {
		if found, _ := field(mapping, neighbour); found != nil {
			key = found
			break
		}
	}
	if isFlow(mapping) {
		return []splice{{d.offset(key), d.offset(key), name + ": " + text + ", "}}
	}
	for line := key.Line + 1; line <= len(d.lines); line++ {
		out = append(out, d.insertLines(line, spaces(key.Column-1)+name+": "+text+"\n"))
	}
	return out
}

// removeField drops a scalar field. A comment on its line stays.
func (d *document) removeField(mapping *yaml.Node, name string) []splice {
	key, value := field(mapping, name)
	if key == nil {
		return []splice{{}}
	}
	from, line := d.offset(key), d.line(value.Line)
	if !isFlow(mapping) {
		if at := strings.Index(line, "#"); at >= 0 {
			return []splice{{from, d.start(value.Line) + at, ""}}
		}
		return []splice{{d.start(key.Line), d.start(value.Line + 1), ""}}
	}
	var out []splice
	for end := d.offset(value); end <= d.start(value.Line)+len(line); end++ {
		if strings.HasPrefix(d.text[end:], "}") {
			out = append(out, splice{len(strings.TrimRight(d.text[:from], ", ")), end, ""})
		}
		out = append(out, splice{from, d.skipComma(end), ""})
	}
	return out
}
