package cli

import (
	"flag"
	"io"
	"strconv"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"example.com/kubectl-addons/internal/redact"
)

// From level 8, client-go logs bodies and the server's headers. Those hold Secrets, and the values of
// secret variables in whatever encoding an object gave them, so no filter could make them safe.
const maxVerbosity = 7

// startLogging sends client-go's log to w. Without -v it is dropped, since it repeats the errors that client-go returns.
func startLogging(w io.Writer, verbosity int) error {
	if verbosity <= 0 {
		klog.SetLogger(logr.Discard())
		return nil
	}
	verbosity = min(verbosity, maxVerbosity)
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Verbosity(verbosity), textlogger.Output(logFilter{w})))
	klog.SetLoggerWithOptions(logger, klog.ContextualLogger(true))

	// client-go also asks for klog's own level, which only its flag can set.
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	return flags.Set("v", strconv.Itoa(verbosity))
}

// logFilter removes what a request's URL may give away. The logger writes whole entries.
type logFilter struct{ out io.Writer }

func (f logFilter) Write(entry []byte) (int, error) {
	_, err := io.WriteString(f.out, redact.LogEntry(string(entry)))
	return len(entry), err
}
