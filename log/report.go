package log

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/pkg/errors"
)

// Report is what a log has measured, as plain data.
type Report struct {
	Time   time.Duration `json:"time_ns"` // since timing was turned on
	Stages []Stage       `json:"stages"`  // in the order of first entry; none while timing is off
	Totals Totals        `json:"totals"`  // since the log was made
	Copies []Traffic     `json:"copies"`  // the same copies, by kind of data
	// Processes has the share of each, once a queue on several has closed. The rest is this one's.
	Processes []Share `json:"processes,omitempty"`
}

// Stage is a part of a run, less the stages inside it.
type Stage struct {
	Name string        `json:"name"`
	Time time.Duration `json:"time_ns"`
	Cost
	Events []Event `json:"events"` // spans, then operations; each by falling time
}

// Event is the sum of the calls of a span or an operation.
type Event struct {
	Name  string        `json:"name"`
	Span  bool          `json:"span"` // its figures include those of the events inside it
	Calls int64         `json:"calls"`
	Time  time.Duration `json:"time_ns"`       // wall time for a span; for an operation, host time plus device time
	GBps  float64       `json:"gb_per_second"` // Bytes over Time
	Cost
}

// Cost is what the operations and copies of an event or a stage add up to.
type Cost struct {
	HostTime    time.Duration `json:"host_time_ns"`
	DeviceTime  time.Duration `json:"device_time_ns"`
	CopyTime    time.Duration `json:"copy_time_ns"`
	HostFlops   int64         `json:"host_flops"`
	DeviceFlops int64         `json:"device_flops"`
	Bytes       int64         `json:"bytes"` // memory read and written by operations, without the copies
	Totals
}

// Traffic is the copies of one kind of data.
type Traffic struct {
	What string        `json:"what"`
	Time time.Duration `json:"time_ns"`
	Totals
}

func (c *Cost) add(d Cost) {
	c.HostTime += d.HostTime
	c.DeviceTime += d.DeviceTime
	c.CopyTime += d.CopyTime
	c.HostFlops += d.HostFlops
	c.DeviceFlops += d.DeviceFlops
	c.Bytes += d.Bytes
	c.addTimes(1, d.Totals)
}

// Report returns the measurements so far, with those of the spans and stages still in progress.
func (l *Log) Report() Report {
	r := Report{Stages: []Stage{}, Totals: l.totals, Copies: slices.Clone(l.kinds), Processes: l.shares}
	if l.enabled {
		l.enter(l.stage)
		settle(l.open, l.since)
	}
	for _, s := range l.stages {
		events := make([]Event, 0, len(s.rows))
		for _, row := range s.rows {
			row.GBps = billionsPerSecond(row.Bytes, row.Time)
			events = append(events, *row)
		}
		slices.SortFunc(events, compareEvents)
		r.Stages = append(r.Stages, Stage{Name: s.name, Time: s.time, Cost: s.cost, Events: events})
		r.Time += s.time
	}
	return r
}

func compareEvents(a, b Event) int {
	switch {
	case a.Span == b.Span:
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	case a.Span:
		return -1
	default:
		return 1
	}
}

func billionsPerSecond(n int64, t time.Duration) float64 {
	if t <= 0 {
		return 0
	}
	return float64(n) / float64(t.Nanoseconds())
}

// Event returns the sum over all stages of the event with this name. Its figures are zero if it never happened.
func (r Report) Event(name string) Event {
	sum := Event{Name: name}
	for _, s := range r.Stages {
		for _, e := range s.Events {
			if e.Name == name {
				sum.Span = sum.Span || e.Span
				sum.Calls += e.Calls
				sum.Time += e.Time
				sum.add(e.Cost)
			}
		}
	}
	sum.GBps = billionsPerSecond(sum.Bytes, sum.Time)
	return sum
}

// WriteJSON writes the report as one JSON object.
func (r Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return errors.WithStack(encoder.Encode(r))
}
