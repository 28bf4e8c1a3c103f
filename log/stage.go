package log

import "time"

// MainStage is the name of the stage that takes whatever happens outside all others.
const MainStage = "Main"

// stage collects the events of one part of a run.
type stage struct {
	name     string
	parent   *stage
	children map[string]*stage
	end      func() // made once, so that entering the stage again does not allocate
	time     time.Duration
	cost     Cost
	rows     map[string]*Event
}

// Stage starts a part of the run, such as "Assembly", that is reported on its own, and returns the function that
// ends it. A stage that is entered again goes on counting. One inside another is named "Outer/Inner", and its time
// and events are not the outer one's.
func (l *Log) Stage(name string) (end func()) {
	if !l.enabled {
		return nothing
	}
	s := l.stage.children[name]
	if s == nil {
		s = l.newStage(name, l.stage)
	}
	l.enter(s)
	return s.end
}

func nothing() {}

func (l *Log) newStage(name string, parent *stage) *stage {
	s := &stage{name: name, parent: parent, children: map[string]*stage{}, rows: map[string]*Event{}}
	s.end = func() { l.leave(s) }
	if parent != nil {
		parent.children[name] = s
		if parent.parent != nil {
			s.name = parent.name + "/" + name
		}
	}
	l.stages = append(l.stages, s)
	return s
}

// enter gives the current stage its time and makes s current.
func (l *Log) enter(s *stage) {
	now := l.now()
	l.stage.time += now - l.since
	l.timeline.add(stageTrack, l.stage.name, l.since, now)
	l.stage, l.since = s, now
}

// leave ends s, if it is in progress, and the stages inside it.
func (l *Log) leave(s *stage) {
	for inner := l.stage; inner != nil; inner = inner.parent {
		if inner == s {
			l.enter(s.parent)
			return
		}
	}
}

func (s *stage) row(event string) *Event {
	row := s.rows[event]
	if row == nil {
		row = &Event{Name: event}
		s.rows[event] = row
	}
	return row
}
