package wire

import (
	"encoding/json"
	"errors"
	"slices"
)

// Errors to test for with [errors.Is].
var (
	ErrLeft   = errors.New("the process has left while others were waiting for it")
	ErrClosed = errors.New("the communicator is closed")
)

// failure is how an error on one process comes to be that of all.
//
// The process that fails sends every other an alarm with the number of its first unfinished operation.
// That one and all later ones then fail everywhere, and earlier ones still end. When each has unwound
// to the end of a scope, they exchange notices, discard what was on its way, and take the earliest error.
// Operations go on failing until all have left the outermost scope in which any was when it failed.
type failure struct {
	operations int
	depth      int // of the scopes that are open

	err      error
	mine     report // where this process was when it failed, and whether of its own
	alarm    *report
	resolved bool // the notices have been exchanged, and mine holds the outcome
	closed   bool
}

// A report is an alarm or a notice.
type report struct {
	Operation, Depth int
	Cause            *Error // nil in the notice of a process that was only interrupted
	Sticks           bool
	Left             bool   // the cause is only that the process has come to a meeting
	Payload          []byte `json:",omitempty"`
}

// Fail ends the operation in hand and all later ones, on every process, with err. sticks says that the
// error has stuck to this process's queue, and so is to stick to the others.
func (g *Group) Fail(err error, sticks bool) {
	if g == nil || g.err != nil {
		return
	}
	g.mine = report{Operation: g.operations, Depth: g.depth, Cause: describe(err, g.Rank()), Sticks: sticks, Left: errors.Is(err, ErrLeft)}
	g.err = g.mine.Cause
	g.tellAll(tagAlarm, g.mine)
}

func (g *Group) tellAll(tag int, r report) {
	message, _ := json.Marshal(r) // it holds nothing that JSON cannot
	for rank := range g.Size() {
		if rank != g.Rank() {
			g.transport.Send(g.request(message, false), rank, tag)
		}
	}
}

func (g *Group) readReport(e Envelope) (r report) {
	_ = json.Unmarshal(g.take(e), &r) // tellAll wrote it
	return r
}

// isAlarmed fails the operation in hand if another process will never finish it.
func (g *Group) isAlarmed() bool {
	for e, found := g.transport.Probe(Anyone, tagAlarm); found; e, found = g.transport.Probe(Anyone, tagAlarm) {
		if r := g.readReport(e); g.alarm == nil || r.Operation < g.alarm.Operation {
			g.alarm = &r
		}
	}
	if g.alarm != nil && g.alarm.Operation <= g.operations {
		g.err, g.mine = g.alarm.Cause, report{Operation: g.operations, Depth: g.depth}
	}
	return g.err != nil
}

// Scope calls f, and returns on every process the earliest error that it has given on any.
func (g *Group) Scope(f func() error) error {
	if g == nil {
		return f()
	}
	g.Enter()
	_, err := g.Leave(f(), false)
	return err
}

// Enter opens a scope, which all processes leave with the same error.
func (g *Group) Enter() { g.depth++ }

// Leave closes a scope in which this process has met err, or nil. It waits for the others, and returns the
// earliest error of any, and whether that sticks.
func (g *Group) Leave(err error, sticks bool) (stuck bool, _ error) {
	defer func() { g.depth-- }()
	if err != nil {
		g.Fail(err, sticks)
	} else if g.err == nil {
		_, _ = g.Any(false) // g.err has its failure
	}
	if g.err == nil {
		return false, nil
	}
	g.resolve(nil)
	if stuck, err = g.mine.Sticks, g.err; g.mine.Depth >= g.depth && !g.closed {
		g.reset()
	}
	return stuck, err
}

// Meet waits for all processes, outside any scope, and clears any failure. One that is in an operation
// instead gets why as its error. It returns the payloads by rank, unless they have met since a failure,
// and that failure.
func (g *Group) Meet(why error, payload []byte) (payloads [][]byte, err error) {
	if g == nil || g.closed {
		return nil, nil
	}
	g.Fail(why, true)
	if payloads = g.resolve(payload); !g.mine.Left {
		err = g.err
	}
	g.reset()
	return payloads, err
}

func (g *Group) reset() { g.failure = failure{depth: g.depth} }

func (g *Group) resolve(payload []byte) (payloads [][]byte) {
	if g.resolved {
		return nil
	}
	for _, r := range g.open {
		if r.receives {
			g.transport.Cancel(r)
		}
	}
	notices := make([]report, g.Size())
	g.mine.Payload = payload
	g.tellAll(tagNotice, g.mine)
	for rank := range notices {
		if notices[rank] = g.mine; rank != g.Rank() {
			notices[rank] = g.skipToNotice(rank)
		}
		payloads = append(payloads, notices[rank].Payload)
	}
	g.poll(func(bool) bool { return g.allDone() })

	depth := slices.MinFunc(notices, func(a, b report) int { return a.Depth - b.Depth }).Depth
	notices = slices.DeleteFunc(notices, func(r report) bool { return r.Cause == nil })
	g.mine = notices[0]
	for _, r := range notices {
		if r.Operation < g.mine.Operation || r.Operation == g.mine.Operation && g.mine.Left && !r.Left {
			g.mine = r
		}
	}
	g.err, g.mine.Depth, g.resolved = g.mine.Cause, depth, true
	return payloads
}

func (g *Group) skipToNotice(rank int) report {
	for {
		var e Envelope
		g.poll(func(bool) (found bool) { e, found = g.transport.Probe(rank, AnyTag); return found })
		if e.Tag == tagNotice {
			return g.readReport(e)
		}
		g.take(e)
	}
}
