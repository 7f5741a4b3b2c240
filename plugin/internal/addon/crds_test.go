package addon

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/kubectl-addons/lock"
)

func crdOfSize(name string, size int) *Object {
	file := lock.File{Path: name + ".yaml", APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {text: x%s}}", file.APIVersion, file.Kind, name, strings.Repeat("x", size))
	return newObject(file, []byte(text))
}

func TestACRDThatWasParsedAheadIsRenderedAsAnyOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		good, broken := crdOfSize("good", 10), crdOfSize("broken", 10)
		broken.data = broken.data[:40]
		a := &Addon{variants: []*Object{good, broken}}
		ParseCRDsAhead([]*Addon{a}, []string{"good", "broken"})
		synctest.Wait()
		if good.parsedAhead.Load() == nil {
			t.Fatal("nothing was parsed ahead")
		}
		first, err := a.Render(good, Settings{})
		second, _ := a.Render(good, Settings{})
		if err != nil || !reflect.DeepEqual(first, second) || good.parsedAhead.Load() != nil {
			t.Errorf("got %v, then %v: %v", first, second, err)
		}
		if _, err := a.Render(broken, Settings{}); err == nil || !strings.Contains(err.Error(), "broken.yaml") {
			t.Errorf("got %v", err)
		}
	})
}

func TestParsingAheadKeepsOnlyWhatIsNamedAndDueAndFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rendered, ahead := crdOfSize("rendered", 10), crdOfSize("ahead", aheadLimit/2)
		a := &Addon{variants: []*Object{rendered, ahead, crdOfSize("beyond", aheadLimit/2), crdOfSize("unnamed", 10)}}
		if _, err := a.Render(rendered, Settings{}); err != nil {
			t.Fatal(err)
		}
		ParseCRDsAhead([]*Addon{a}, []string{"rendered", "ahead", "beyond"})
		synctest.Wait()
		for _, o := range a.variants {
			if isKept := o.parsedAhead.Load() != nil; isKept != (o == ahead) {
				t.Errorf("%s is kept: %v", o.Name, isKept)
			}
		}
	})
}

func TestParsingMeanwhileEndsWithTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		early, late := crdOfSize("early", 10), crdOfSize("late", 10)
		addons := []*Addon{{variants: []*Object{early, late}}}
		waiting, end := context.WithCancel(t.Context())
		ParseCRDsMeanwhile(waiting, addons, []string{"early"})
		synctest.Wait()
		end()
		ParseCRDsMeanwhile(waiting, addons, []string{"late"})
		synctest.Wait()
		if early.parsedAhead.Load() == nil || late.parsedAhead.Load() != nil {
			t.Errorf("early: %v, late: %v", early.parsedAhead.Load(), late.parsedAhead.Load())
		}
	})
}
