package log

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pkg/errors"
)

// Log collects the events of one queue. It serves one goroutine at a time.
type Log struct {
	config  Config
	enabled bool
	closed  bool
	now     func() time.Duration // the time since New

	totals Totals
	kinds  []Traffic // the copies of each kind of data
	shares []Share

	timeline *timeline // nil unless the view is a trace

	stages []*stage      // in the order of first entry
	stage  *stage        // the current one
	since  time.Duration // when its time was last brought up to date
	open   []frame       // the spans in progress, outermost first
	spans  uint64        // how many have begun
}

// New returns a log, with timing on if config asks for a view.
func New(config Config) *Log {
	start := time.Now()
	l := &Log{
		config: config,
		now:    func() time.Duration { return time.Since(start) },
		kinds:  make([]Traffic, 0, 32), // room enough that counting a copy does not allocate
	}
	if config.View != "" {
		l.Enable()
	}
	if v, _ := parseView(config.View); v.trace { // Close reports a bad view
		l.timeline = new(timeline)
	}
	return l
}

// Enabled reports whether timing is on. While it is off, callers need not time their work.
func (l *Log) Enabled() bool { return l.enabled }

// Enable turns timing on from now, for a program that reads [Log.Report] itself.
func (l *Log) Enable() {
	if !l.enabled {
		l.enabled, l.since = true, l.now()
		l.stage = l.newStage(MainStage, nil)
	}
}

// Tracing reports whether -info is on. Test it before [Log.Infof] on a hot path, where passing the arguments
// would allocate.
func (l *Log) Tracing() bool { return l.config.Info }

// Infof adds a line to the trace, if -info is on.
func (l *Log) Infof(format string, args ...any) {
	if l.config.Info && !l.config.Silent {
		fmt.Fprintf(l.output(os.Stderr), "[info] %s\n", fmt.Sprintf(format, args...))
	}
}

// Close writes the view that the configuration asked for. Later calls do nothing.
func (l *Log) Close() error {
	if l.closed || l.config.View == "" || l.config.Silent {
		return nil
	}
	l.closed = true
	return errors.Wrapf(l.writeView(), "-log_view %s", l.config.View)
}

func (l *Log) writeView() error {
	v, err := parseView(l.config.View)
	if err != nil {
		return err
	}
	write := l.Report().WriteTable
	if v.json {
		write = l.Report().WriteJSON
	} else if v.trace {
		write = l.timeline.write
	}
	switch v.file {
	case "", "stdout":
		return write(l.output(os.Stdout))
	case "stderr":
		return write(l.output(os.Stderr))
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	return os.WriteFile(v.file, text.Bytes(), 0o666)
}

func (l *Log) output(standard io.Writer) io.Writer { return cmp.Or(l.config.Output, standard) }
