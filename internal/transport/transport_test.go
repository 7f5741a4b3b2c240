package transport

import (
	"net/http"
	"testing"
	"time"
)

func TestPauses(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		attempt    int
		pause      time.Duration // 0: give up
	}{
		{429, "7", 1, 7 * time.Second}, {503, "", 3, 4 * firstPause}, {429, "3600", 1, 0}, {429, "1", maxAttempts, 0},
		{429, "Fri, 01 Jan 2999 00:00:00 GMT", 1, 0}, {502, "", 1, firstPause}, {502, "", 3, 0}, {404, "1", 1, 0},
	} {
		pause, again := pauseAfter(&http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {c.retryAfter}}}, nil, c.attempt)
		if again != (c.pause > 0) || again && pause != c.pause {
			t.Errorf("%+v: got %s, %v", c, pause, again)
		}
	}
}
