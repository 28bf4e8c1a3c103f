package device

import (
	"errors"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fuse"
)

// A chain is a program that runs as a single kernel.
type chain struct {
	*fuse.Chain
	function accel.Function
}

// IsOneKernel reports whether the program runs as a single kernel, which is known once it has run. Repeats that
// its gate skips then cost nothing.
func (p *Program) IsOneKernel() bool { return p != nil && p.chain != nil && !p.queue.log.Enabled() }

// runAsChain reports whether the program has been dealt with. A failure sticks to the queue.
func (p *Program) runAsChain(times int) bool {
	q := p.queue
	if p.unchained || q.err != nil || q.log.Enabled() {
		return false
	}
	var err error
	if p.chain == nil {
		err = p.makeChain()
	} else {
		err = p.stretches[0].acquire()
	}
	if err == nil && p.chain != nil {
		err = q.gpu.launchChain(p.chain, times)
	}
	if err == nil && p.chain == nil || errors.Is(err, accel.ErrCrowded) {
		p.chain, p.unchained = nil, true
		return false
	}
	q.failStretch(p.stretches[0], err)
	return true
}

// makeChain makes none unless the whole program is short passes behind one gate. It acquires the chain's operands.
func (p *Program) makeChain() error {
	if len(p.stretches) != 1 || !p.stretches[0].capturable || p.queue.OpenGPU() != nil || p.queue.gpu.ChainMemory() == 0 {
		return nil
	}
	g, s := p.queue.gpu, p.stretches[0]
	passes, processors := make([]*fuse.Pass, len(s.steps)), g.Properties().Processors
	for k, step := range s.steps {
		if len(step.passes) != 1 || step.gate == nil || step.gate != s.steps[0].gate {
			return nil
		}
		passes[k] = step.passes[0]
	}
	if !fuse.SuitChain(passes, processors) {
		return nil
	}
	if err := s.acquire(); err != nil {
		return err
	}
	c := g.written.WriteChain(passes, processors, g.ChainMemory())
	if c == nil {
		return nil
	}
	function, err := g.generated(c.Head, c.Body, func() (accel.Function, error) {
		return g.Load(c.Source(), fuse.ChainName, func() []string { return nil })
	})
	if err == nil {
		p.chain = &chain{c, function}
	}
	return err
}

func (g *gpu) launchChain(c *chain, times int) error {
	if err := g.reserveWorkspace(); err != nil {
		return err
	}
	c.Words[fuse.WordTimes], c.Words[fuse.WordExchange] = uint64(times), uint64(g.workspace)
	g.launch = accel.Launch{Function: c.function, Blocks: c.Blocks, Threads: c.Threads, Shared: c.Shared, Together: c.Blocks > 1,
		Params: append(g.launch.Params[:0], unsafe.Pointer(&c.Words[0]))}
	if err := g.Launch(&g.launch); err != nil || c.ExchangeSize == 0 {
		return err
	}
	return g.Zero(g.workspace, c.ExchangeSize)
}
