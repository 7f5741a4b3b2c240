package addon

import (
	"context"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-addons/internal/object"
	"example.com/kubectl-addons/internal/vendored"
)

// aheadLimit bounds the text that ParseCRDsAhead takes on, and so the memory that waits for Render.
const aheadLimit = 8 << 20

// ParseCRDsAhead starts the slowest part of Render for the named CRDs, for a caller that waits for the cluster.
func ParseCRDsAhead(addons []*Addon, names []string) {
	crds := crdsToParse(addons, names)
	// The small ones are left for last, since the cores can share those evenly.
	slices.Reverse(crds)
	go parseInTurn(context.Background(), crds)
}

// ParseCRDsMeanwhile is ParseCRDsAhead for CRDs that may never be rendered. It takes the small ones first, to stop soon after ctx ends.
func ParseCRDsMeanwhile(ctx context.Context, addons []*Addon, names []string) {
	go parseInTurn(ctx, crdsToParse(addons, names))
}

// crdsToParse returns the named CRDs that fit the limit, smallest first.
func crdsToParse(addons []*Addon, names []string) []*Object {
	var crds []*Object
	size := 0
	for _, a := range addons {
		for _, o := range a.variants {
			if o.GroupKind() == object.CRD && slices.Contains(names, o.Name) && size+len(o.data) <= aheadLimit {
				crds = append(crds, o)
				size += len(o.data)
			}
		}
	}
	slices.SortFunc(crds, func(a, b *Object) int { return len(a.data) - len(b.data) })
	return crds
}

// parseInTurn takes one at a time, which leaves a core for the cluster's answers.
func parseInTurn(ctx context.Context, crds []*Object) {
	for _, o := range crds {
		if ctx.Err() != nil {
			return
		}
		o.parseAhead()
	}
}

func (o *Object) parseAhead() {
	o.parsingAhead.Do(func() {
		// Render reports a broken file.
		if u, err := o.parseAnew(); err == nil {
			o.parsedAhead.Store(u)
		}
	})
}

// A CRD takes many times its size while it is parsed, and more at once than there are cores are no faster.
var parsingCRDs = make(chan struct{}, runtime.GOMAXPROCS(0))

// ownCRD keeps no parsed CRD for others: those are most of a set's size, and few are looked at twice.
func (o *Object) ownCRD() (*unstructured.Unstructured, error) {
	o.parsingAhead.Do(func() {}) // waits for ParseCRDsAhead, or has it pass over this one
	if u := o.parsedAhead.Swap(nil); u != nil {
		return u, nil
	}
	return o.parseAnew()
}

func (o *Object) parseAnew() (*unstructured.Unstructured, error) {
	parsingCRDs <- struct{}{}
	defer func() { <-parsingCRDs }()
	return vendored.File{File: o.file, Data: o.data}.Object()
}
