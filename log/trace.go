package log

import (
	"encoding/json"
	"io"
	"time"
)

// maxSlices bounds the memory of a trace, which then shows the start of the run.
const maxSlices = 1 << 20

// The tracks of a trace, from the top.
const (
	stageTrack = iota + 1
	spanTrack
	hostTrack
	deviceTrack
	copyTrack
)

// A timeline is what happened when. A nil one keeps nothing.
type timeline struct{ slices []slice }

// A slice is an event of the Trace Event Format, whose times are in microseconds.
type slice struct {
	Name     string            `json:"name"`
	Phase    string            `json:"ph"`
	Start    float64           `json:"ts"`
	Duration float64           `json:"dur"`
	Process  int               `json:"pid"`
	Track    int               `json:"tid"`
	Args     map[string]string `json:"args,omitempty"`
}

func (t *timeline) add(track int, name string, start, end time.Duration) {
	if t != nil && len(t.slices) < maxSlices {
		t.slices = append(t.slices, slice{Name: name, Phase: "X", Start: float64(start) / 1e3, Duration: float64(end-start) / 1e3, Process: 1, Track: track})
	}
}

// mark adds work that took that long, and ended that long ago.
func (l *Log) mark(track int, name string, took, ago time.Duration) {
	if l.timeline != nil && took > 0 {
		end := l.now() - ago
		l.timeline.add(track, name, end-took, end)
	}
}

func (t *timeline) write(w io.Writer) error {
	events := []slice{{Name: "process_name", Phase: "M", Process: 1, Args: map[string]string{"name": "Tandem"}}}
	for k, name := range []string{"stages", "spans", "host", "device", "copies"} {
		events = append(events, slice{Name: "thread_name", Phase: "M", Process: 1, Track: stageTrack + k, Args: map[string]string{"name": name}})
	}
	return json.NewEncoder(w).Encode(map[string][]slice{"traceEvents": append(events, t.slices...)})
}
