package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// About six seconds in all: enough for a hiccup, and short enough to report an outage.
const (
	attempts     = 8
	firstBackoff = 50 * time.Millisecond
)

// retry runs one request in a worker slot, again after a passing fault. Every request that
// this package makes is safe to repeat, or fails in a way that its caller can recognise.
func (c *Client) retry(ctx context.Context, send func() error) error {
	for attempt := 1; ; attempt++ {
		select {
		case c.slots <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		err := send()
		<-c.slots
		switch {
		case apierrors.IsUnauthorized(err) && attempt == 1:
			continue // that answer makes client-go ask a credential plugin again
		case apierrors.IsUnauthorized(err):
			return fmt.Errorf("the server does not accept your credentials, which may have expired; log in again: %w", err)
		case err == nil || attempt == attempts || !transient(err):
			return err
		}
		asked, _ := apierrors.SuggestsClientDelay(err)
		pause := max(firstBackoff<<(attempt-1), time.Duration(asked)*time.Second)
		if !Sleep(ctx, pause) {
			return err
		}
	}
}

func transient(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := status.Status().Code
		return (code == http.StatusTooManyRequests || code >= 500) && !IsWebhookDown(err) && !IsDenied(err) && !IsMalformed(err)
	}
	return utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || isBrokenConnection(err)
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
