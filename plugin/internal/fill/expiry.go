package fill

import (
	"context"
	"fmt"
	"time"

	"example.com/kubectl-addons/plugin/internal/addon"
	"example.com/kubectl-addons/plugin/internal/generated"
	"example.com/kubectl-addons/plugin/internal/snapshot"
)

const expiryNotice = 30 * 24 * time.Hour

// Expiries tells of the generated certificates in an addon's live store that end soon, and of those that have ended.
func Expiries(ctx context.Context, cluster *snapshot.Snapshot, store snapshot.Observed) (soon, ended []string, err error) {
	store = cluster.Whole(ctx, store)
	if store.Problem != nil {
		return nil, nil, store.Problem
	}
	if store.Live == nil {
		return nil, nil, nil
	}
	stored, err := decodeStore(store)
	for _, expiry := range stored.Expiring(time.Now().Add(expiryNotice)) {
		if text := describeExpiry(store.Addon, expiry); expiry.At.Before(time.Now()) {
			ended = append(ended, text)
		} else {
			soon = append(soon, text)
		}
	}
	return soon, ended, err
}

func describeExpiry(a *addon.Addon, expiry generated.Expiry) string {
	verb := "expires"
	if expiry.At.Before(time.Now()) {
		verb = "expired"
	}
	return fmt.Sprintf("its generated certificate for %q %s on %s; `install --rotate %s` makes it again, with the addon's other generated values",
		expiry.Name, verb, expiry.At.UTC().Format(time.DateOnly), a.ID())
}
