package snapshot

import (
	"context"
	"slices"
	"sync"

	"example.com/kubectl-addons/plugin/internal/kube"
)

// earlyReads are reads of metadata that were started before anybody asked for them. Nil has none.
type earlyReads struct {
	byRef   map[kube.Ref]*kube.Read
	reading sync.WaitGroup
}

// EarlyCRDs are those that will be observed. Listing them takes a server longest, so that starts first.
type EarlyCRDs struct {
	Names []string
	// Absent, if set, gets those of them that the cluster does not have.
	Absent func(names []string)
}

func readCRDsEarly(ctx context.Context, source Source, crds EarlyCRDs) *earlyReads {
	early := &earlyReads{byRef: map[kube.Ref]*kube.Read{}}
	var reads []*kube.Read
	for _, name := range slices.Compact(slices.Sorted(slices.Values(crds.Names))) {
		read := &kube.Read{Ref: kube.CRDs.Ref("", name), Detail: kube.Metadata}
		early.byRef[read.Ref] = read
		reads = append(reads, read)
	}
	early.reading.Go(func() {
		source.ReadAll(ctx, reads)
		var absent []string
		for _, read := range reads {
			if read.Object == nil && read.Err == nil {
				absent = append(absent, read.Ref.Name)
			}
		}
		if crds.Absent != nil {
			crds.Absent(absent)
		}
	})
	return early
}

func (e *earlyReads) has(read *kube.Read) bool {
	return e != nil && read.Detail == kube.Metadata && e.byRef[read.Ref] != nil
}

// readAll fills in every read, and asks the source only for those that were not started early.
func (e *earlyReads) readAll(ctx context.Context, source Source, reads []*kube.Read) {
	source.ReadAll(ctx, slices.DeleteFunc(slices.Clone(reads), e.has))
	for _, read := range reads {
		if e.has(read) {
			e.reading.Wait()
			*read = *e.byRef[read.Ref]
		}
	}
}
