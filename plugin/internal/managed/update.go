package managed

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"
)

// Updater changes addons where they are settings of the cluster itself, as on AKS and GKE.
// Cluster is the cloud's description of the cluster, and Request what is sent to change it.
type Updater[Cluster, Request any] struct {
	// Name names the cluster in errors.
	Name string
	// Writer is held for a whole update, since the cloud runs one operation on a cluster at a time.
	Writer *semaphore.Weighted
	Read   func(context.Context) (*Cluster, error)
	// Busy describes the operation that is running on the cluster, or returns "".
	Busy func(*Cluster) string
	// Write starts an update, on condition that the cluster is still as it was read.
	Write func(context.Context, *Cluster, *Request) (*Operation, Conflict, error)
}

// Edit returns what to send for a freshly read cluster, or nil if it is as wanted.
type Edit[Cluster, Request any] func(*Cluster) (*Request, error)

// Operation is an update that the cloud has accepted.
type Operation struct {
	// Progress describes what is pending, or returns "" once the operation has succeeded.
	Progress func(context.Context) (string, error)
	// Finished says that the cloud finished it, for an error.
	Finished string
}

// Conflict says whether a write that failed can be tried again.
type Conflict int

const (
	// NoConflict is a success, or a failure that a retry would meet again.
	NoConflict Conflict = iota
	// OtherOperation passes when the operation that is running ends.
	OtherOperation
	// StaleRead means that someone else changed the cluster after it was read.
	StaleRead
)

// Update reads, edits and writes the cluster. When waiting, it then reads again to see that the edit held.
func (u Updater[Cluster, Request]) Update(ctx context.Context, o Options, edit Edit[Cluster, Request]) error {
	if err := u.Writer.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("waiting for another addon's update of %s: %w", u.Name, err)
	}
	defer u.Writer.Release(1)
	op, err := u.begin(ctx, o, edit)
	if err != nil || op == nil || !o.Wait {
		return err
	}
	if err := o.Poll(ctx, func() (string, error) { return op.Progress(ctx) }); err != nil {
		return err
	}
	return o.Poll(ctx, func() (string, error) {
		cluster, err := u.Read(ctx)
		if err != nil {
			return "", err
		}
		if pending := u.Busy(cluster); pending != "" {
			return pending, nil
		}
		request, err := edit(cluster)
		if err == nil && request != nil {
			err = fmt.Errorf("%s, but the addon is not as wanted", op.Finished)
		}
		return "", err
	})
}

// begin starts again from a fresh read whenever someone else wrote in between. It returns nil if there is nothing to write.
func (u Updater[Cluster, Request]) begin(ctx context.Context, o Options, edit Edit[Cluster, Request]) (*Operation, error) {
	var op *Operation
	staleReads := 0
	err := o.Poll(ctx, func() (string, error) {
		cluster, err := u.Read(ctx)
		if err != nil {
			return "", err
		}
		request, err := edit(cluster)
		if err != nil || request == nil && !o.Wait {
			return "", err
		}
		if pending := u.Busy(cluster); pending != "" || request == nil {
			return pending, nil
		}
		var conflict Conflict
		op, conflict, err = u.Write(ctx, cluster, request)
		if conflict == NoConflict {
			return "", err
		}
		if conflict == StaleRead {
			staleReads++
		}
		if staleReads == Attempts {
			return "", fmt.Errorf("%s keeps being changed by someone else; try again later: %w", u.Name, err)
		}
		return err.Error(), nil
	})
	return op, err
}
