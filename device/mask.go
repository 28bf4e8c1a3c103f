package device

import (
	"slices"
	"time"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/log"
)

// A Mask says which copies of an array are current.
type Mask uint8

// The states of an array. An Unallocated one reads as zeros.
const (
	Unallocated Mask = 0
	CPU         Mask = 1
	GPU         Mask = 2
	Both             = CPU | GPU
)

func (m Mask) String() string { return [...]string{"Unallocated", "CPU", "GPU", "Both"}[m] }

// A Side is where work runs: [CPU] or [GPU].
type Side = Mask

// A mode is how work uses an array.
type mode uint8

const (
	read mode = 1 << iota
	write
)

// transition makes one side of s ready for an access, on behalf of event. It alone changes the mask.
//
// Reading a stale side copies to it and gives Both. Writing leaves only that side current. An access
// that only writes never copies.
func (s *storage) transition(side Side, m mode, event string) error {
	if err := s.reserve(side); err != nil {
		return err
	}
	if m&read != 0 {
		if s.invalid {
			return fault.Errorf("%w: %s reads %s that failed work was to write", ErrInvalid, event, s.what)
		}
		if s.mask&side == 0 {
			if err := s.fill(side, event); err != nil {
				return err
			}
			s.mask |= side
		}
	}
	if m&write != 0 {
		s.poison(s.mask &^ side)
		s.mask, s.invalid = side, false
		s.version++
		if q := s.queue; s.volatile && side != s.callers && !slices.Contains(q.behind, s) {
			q.behind = append(q.behind, s)
		}
	}
	return nil
}

// fill gives a stale side the values of the other, or zeros if there are none yet.
func (s *storage) fill(side Side, event string) error {
	q := s.queue
	switch {
	case s.size == 0:
		return nil
	case s.mask == Unallocated && side == GPU:
		return q.gpu.Zero(s.Address, s.size)
	case s.mask == Unallocated:
		if s.recycled {
			clear(s.Host)
		}
		return nil
	}
	var start time.Time
	if q.log.Enabled() {
		_ = q.gpu.Wait() // earlier work is no part of the copy's time; a failure shows in the copy
		start = time.Now()
	}
	entry := log.Copy{ToDevice: side == GPU, Bytes: int64(s.size), What: s.what, Event: event}
	var err error
	if side == GPU {
		entry.Why, err = "it reads on the GPU what was last written on the host", q.gpu.Upload(s.Address, s.Host)
	} else {
		entry.Why, err = "it reads on the host what was last written on the GPU", q.gpu.Download(s.Host, s.Address)
	}
	if err != nil {
		return err
	}
	if q.log.Enabled() {
		_ = q.gpu.Wait()
		entry.Time = time.Since(start)
	}
	q.log.Copy(entry)
	return nil
}

// poison lets a shadow device spoil a side that holds no current values.
func (s *storage) poison(stale Mask) {
	if g := s.queue.gpu; stale != Unallocated && g != nil && g.shadow != nil {
		g.shadow.Poison(s.Memory(stale == GPU))
	}
}
