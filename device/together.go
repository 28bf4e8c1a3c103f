package device

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/wire"
	"github.com/tandem-linalg/tandem/log"
)

// Comm returns the processes over which the queue's vectors and matrices may be spread.
func (q *Queue) Comm() comm.Comm { return q.config.Comm }

// Together calls f on every process of c, and returns on each the first error that any has met, in f or
// in its queue. One that fails early ends the others' waiting. c is the queue's group or [comm.Self].
func (q *Queue) Together(c comm.Comm, f func() error) error {
	group := c.Group()
	if group == nil {
		return f()
	}
	if c != q.Comm() {
		panic("device: the processes are not those of the queue; open it with OpenOn")
	}
	group.Enter()
	err := f()
	sticks, err := group.Leave(cmp.Or(err, q.Err()), q.err != nil)
	switch {
	case sticks:
		q.err = err
	case err != nil: // work that waited for the one that failed has been lost, but the queue is sound
		q.err = nil
		q.recoveries++
	}
	return err
}

// threads returns the number of workers, or 0 for one on each core.
func (c Config) threads() int {
	if group := c.Comm.Group(); c.Threads == 0 && group != nil {
		return max(1, runtime.GOMAXPROCS(0)/group.Node.Sharers)
	}
	return c.Threads
}

// nodeRank returns the process's place among those of its machine.
func (c Config) nodeRank() int {
	if group := c.Comm.Group(); group != nil {
		return group.Node.Rank
	}
	return 0
}

// meet waits for the other processes, and clears their failure. One that is in a collective call instead gets an error.
func (q *Queue) meet(doing string, payload []byte) ([][]byte, error) {
	return q.Comm().Group().Meet(cmp.Or(q.err, fmt.Errorf("%w: it is %s its queue", wire.ErrLeft, doing)), payload)
}

// leave is the last meeting, at which the log learns how the work was shared.
func (q *Queue) leave() error {
	group := q.Comm().Group()
	if group == nil {
		return nil
	}
	now, before := group.Traffic, q.trafficAtOpen
	mine, _ := json.Marshal(q.log.Share(now.Messages-before.Messages, now.Bytes-before.Bytes, now.Reductions-before.Reductions, now.Waited-before.Waited))
	var shares []log.Share
	payloads, err := q.meet("closing", mine)
	for _, payload := range payloads {
		var share log.Share
		if json.Unmarshal(payload, &share) == nil {
			shares = append(shares, share)
		}
	}
	q.log.SetShares(shares)
	return err
}

// SendsFromGPU reports whether messages may go straight from the GPU's memory, as far as this process knows.
func (q *Queue) SendsFromGPU() bool {
	return !q.config.HostMessages && q.Comm().Group().TakesDeviceMemory()
}
