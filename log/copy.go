package log

import "time"

// Copy is one transfer between the host and the device.
type Copy struct {
	ToDevice bool
	Bytes    int64
	Time     time.Duration
	What     string // the kind of data, such as "vector", "matrix values", "matrix pattern" or "scalars"
	Event    string // the operation that needed it
	Why      string // the reason, for the trace
}

// Totals counts what a log counts even while timing is off.
type Totals struct {
	CopiesToDevice int64 `json:"copies_to_device"`
	CopiesToHost   int64 `json:"copies_to_host"`
	BytesToDevice  int64 `json:"bytes_to_device"`
	BytesToHost    int64 `json:"bytes_to_host"`
	Fallbacks      int64 `json:"fallbacks"`
}

// Sub returns what has been counted since earlier was taken.
func (t Totals) Sub(earlier Totals) Totals {
	t.addTimes(-1, earlier)
	return t
}

func (t *Totals) addTimes(n int64, u Totals) {
	t.CopiesToDevice += n * u.CopiesToDevice
	t.CopiesToHost += n * u.CopiesToHost
	t.BytesToDevice += n * u.BytesToDevice
	t.BytesToHost += n * u.BytesToHost
	t.Fallbacks += n * u.Fallbacks
}

// Totals returns the copies and fallbacks since the log was made.
func (l *Log) Totals() Totals { return l.totals }

// Copied returns the copies of one kind of data, as [Copy.What] names it, since the log was made.
func (l *Log) Copied(what string) Totals {
	if kind := l.kind(what); kind != nil {
		return kind.Totals
	}
	return Totals{}
}

func (l *Log) kind(what string) *Traffic {
	for i := range l.kinds {
		if l.kinds[i].What == what {
			return &l.kinds[i]
		}
	}
	return nil
}

// Copy counts a transfer, charges it to its event and to the open spans, and traces it under -info.
func (l *Log) Copy(c Copy) {
	count, side := Totals{CopiesToHost: 1, BytesToHost: c.Bytes}, "host"
	if c.ToDevice {
		count, side = Totals{CopiesToDevice: 1, BytesToDevice: c.Bytes}, "device"
	}
	if l.kind(c.What) == nil {
		l.kinds = append(l.kinds, Traffic{What: c.What})
	}
	kind := l.kind(c.What)
	kind.addTimes(1, count)
	kind.Time += c.Time
	l.mark(copyTrack, c.What, c.Time, 0)
	l.count(c.Event, Cost{Totals: count, CopyTime: c.Time})
	if l.Tracing() {
		l.trace(c.Event, "copied "+formatBytes(c.Bytes)+" of "+c.What+" to the "+side, c.Why)
	}
}

// Fallback counts an operation of a GPU type that ran on the host, and traces it under -info.
func (l *Log) Fallback(event, why string) {
	l.count(event, Cost{Totals: Totals{Fallbacks: 1}})
	if l.Tracing() {
		l.trace(event, "fell back to the host", why)
	}
}

func (l *Log) count(event string, cost Cost) {
	l.totals.addTimes(1, cost.Totals)
	if l.enabled {
		l.charge(event, cost)
	}
}

func (l *Log) trace(event, what, why string) {
	if event != "" {
		what = event + ": " + what
	}
	if why != "" {
		what += ": " + why
	}
	l.Infof("%s", what)
}
