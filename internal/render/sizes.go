package render

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"text/template"
)

// needText and needList panic, which a template reports as the error of the function that it called.
// Their sizes are floats, since a product of two counts can overflow.
func (l limits) needText(bytes float64) {
	if bytes > float64(l.bytes) {
		panic(fmt.Errorf("the text would be longer than the limit of %d MiB", l.bytes>>20))
	}
}

func (l limits) needList(items float64) {
	if items > float64(l.items) {
		panic(fmt.Errorf("the list would be longer than the limit of %d items", l.items))
	}
}

// addSizeChecks guards the functions that can make far more than they are given, in one call and so between two steps.
func (l limits) addSizeChecks(f template.FuncMap) {
	l.checkJoining(f)
	l.checkRepeating(f)
	l.checkCounting(f)
}

func (l limits) checkJoining(f template.FuncMap) {
	checked := func(text string) string {
		l.needText(float64(len(text)))
		return text
	}
	f["print"] = func(args ...any) string { return checked(fmt.Sprint(args...)) }
	f["println"] = func(args ...any) string { return checked(fmt.Sprintln(args...)) }
	f["printf"] = func(format string, args ...any) string { return checked(fmt.Sprintf(format, args...)) }
	cat := sprigs()["cat"].(func(...any) string)
	f["cat"] = func(args ...any) string { return checked(cat(args...)) }
	join := sprigs()["join"].(func(string, any) string)
	f["join"] = func(separator string, list any) string {
		l.needText(float64(len(separator)) * (itemsIn(list) - 1))
		return checked(join(separator, list))
	}
	concat := sprigs()["concat"].(func(...any) any)
	f["concat"] = func(lists ...any) any {
		var items float64
		for _, list := range lists {
			items += itemsIn(list)
		}
		l.needList(items)
		return concat(lists...)
	}
}

func itemsIn(list any) float64 {
	if v := reflect.ValueOf(list); v.Kind() == reflect.Slice {
		return float64(v.Len())
	}
	return 0
}

func (l limits) checkRepeating(f template.FuncMap) {
	f["repeat"] = func(count int, text string) string {
		l.needText(float64(count) * float64(len(text)))
		return strings.Repeat(text, count)
	}
	replace, isWrapped := f["replace"].(func(string, string, string) string)
	if !isWrapped {
		replace = sprigs()["replace"].(func(string, string, string) string)
	}
	f["replace"] = func(from, to, text string) string {
		l.needText(float64(len(text)) + float64(strings.Count(text, from))*float64(len(to)-len(from)))
		return replace(from, to, text)
	}
	for _, name := range []string{"indent", "nindent"} {
		indent := sprigs()[name].(func(int, string) string)
		f[name] = func(width int, text string) string {
			l.needText(float64(len(text)) + float64(width)*float64(strings.Count(text, "\n")+1))
			return indent(width, text)
		}
	}
	for _, name := range []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes"} {
		random := f[name].(func(int) string)
		f[name] = func(length int) string {
			l.needText(float64(length))
			return random(length)
		}
	}
}

func (l limits) checkCounting(f template.FuncMap) {
	needRange := func(start, stop, step int) {
		if step != 0 {
			l.needList((float64(stop) - float64(start)) / float64(step))
		}
	}
	until := sprigs()["until"].(func(int) []int)
	f["until"] = func(count int) []int {
		l.needList(math.Abs(float64(count)))
		return until(count)
	}
	untilStep := sprigs()["untilStep"].(func(int, int, int) []int)
	f["untilStep"] = func(start, stop, step int) []int {
		needRange(start, stop, step)
		return untilStep(start, stop, step)
	}
	seq := sprigs()["seq"].(func(...int) string)
	f["seq"] = func(args ...int) string {
		switch len(args) {
		case 1:
			l.needList(math.Abs(float64(args[0])))
		case 2:
			l.needList(math.Abs(float64(args[1]) - float64(args[0])))
		case 3:
			needRange(args[0], args[2], args[1])
		}
		return seq(args...)
	}
}
