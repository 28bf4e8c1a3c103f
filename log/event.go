package log

import (
	"slices"
	"time"
)

// Work is one call of an operation.
type Work struct {
	Device bool          // it ran on the device
	Time   time.Duration // how long it took there
	Ago    time.Duration // how long before it is recorded it ended, for a trace
	Flops  int64         // floating-point operations
	Bytes  int64         // memory read and written
}

// Record logs one call of an operation, such as "MatMult".
func (l *Log) Record(event string, w Work) {
	if l.enabled {
		l.record(event, w)
	}
}

func (l *Log) record(event string, w Work) {
	cost, track := Cost{Bytes: w.Bytes}, hostTrack
	if w.Device {
		track = deviceTrack
		cost.DeviceTime, cost.DeviceFlops = w.Time, w.Flops
	} else {
		cost.HostTime, cost.HostFlops = w.Time, w.Flops
	}
	l.mark(track, event, w.Time, w.Ago)
	row := l.stage.row(event)
	row.Calls++
	if !l.inSpan(event) {
		row.Time += w.Time
	}
	l.charge(event, cost)
}

// charge adds cost to the stage, the open spans and the named event, once to each.
func (l *Log) charge(event string, cost Cost) {
	l.stage.cost.add(cost)
	for _, f := range l.open {
		if f.row != nil {
			f.row.add(cost)
		}
	}
	if event != "" && !l.inSpan(event) {
		l.stage.row(event).add(cost)
	}
}

// Span is an event in progress. The zero Span, which a log that is off returns, does nothing.
type Span struct {
	log *Log
	id  uint64
}

// frame is the log's record of an open span.
type frame struct {
	id    uint64
	name  string
	row   *Event // nil inside a span of the same name, which already takes the time and the costs
	began time.Duration
	since time.Duration // when the row's time was last brought up to date
}

// Begin starts a span, such as "KSPSolve": an event that includes all that is logged until its End. Spans nest.
// One inside another of the same name adds a call and nothing else, so that nothing counts twice.
func (l *Log) Begin(event string) Span {
	if !l.enabled {
		return Span{}
	}
	return l.begin(event)
}

func (l *Log) begin(event string) Span {
	row := l.stage.row(event)
	row.Calls++
	row.Span = true
	if l.inSpan(event) {
		row = nil
	}
	l.spans++
	now := l.now()
	l.open = append(l.open, frame{id: l.spans, name: event, row: row, began: now, since: now})
	return Span{l, l.spans}
}

// End ends the span, and any that a panic or an early return left open inside it. Ending it again does nothing.
func (s Span) End() {
	if s.log != nil {
		s.log.end(s.id)
	}
}

func (l *Log) end(id uint64) {
	if i := slices.IndexFunc(l.open, func(f frame) bool { return f.id == id }); i >= 0 {
		now := l.now()
		settle(l.open[i:], now)
		for _, f := range l.open[i:] {
			l.timeline.add(spanTrack, f.name, f.began, now)
		}
		l.open = l.open[:i]
	}
}

// settle brings the time of open spans up to now.
func settle(open []frame, now time.Duration) {
	for i := range open {
		if f := &open[i]; f.row != nil {
			f.row.Time += now - f.since
			f.since = now
		}
	}
}

func (l *Log) inSpan(event string) bool {
	return slices.ContainsFunc(l.open, func(f frame) bool { return f.name == event })
}
