package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	// Work that is shorter than patience shows nothing.
	patience = 500 * time.Millisecond
	redrawal = 100 * time.Millisecond
	percent  = 100
)

// A progress is one line of a terminal that says what the command is doing. A nil one shows nothing.
type progress struct {
	terminal io.Writer
	done     chan struct{}
	stopped  sync.WaitGroup

	sync.Mutex
	task, doing string
	part        float64 // that is done, or negative if that is unknown
	bar         *progressbar.ProgressBar
	whole       int // what bar counts to
	quietSince  time.Time
}

// startProgress returns nil unless w is a terminal.
func startProgress(w io.Writer) *progress {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return progressOn(w)
}

func progressOn(terminal io.Writer) *progress {
	p := &progress{terminal: terminal, done: make(chan struct{}), part: -1, quietSince: time.Now()}
	p.stopped.Go(func() {
		for ticks := time.Tick(redrawal); ; {
			select {
			case <-p.done:
				p.change(p.erase)
				return
			case <-ticks:
				p.change(p.draw)
			}
		}
	})
	return p
}

func (p *progress) change(f func()) {
	if p != nil {
		p.Lock()
		defer p.Unlock()
		f()
	}
}

// draw ignores the bar's errors, which lose nothing.
func (p *progress) draw() {
	if time.Since(p.quietSince) < patience {
		return
	}
	whole := percent
	if p.part < 0 {
		whole = -1 // a spinner
	}
	if p.bar == nil || p.whole != whole {
		p.erase()
		p.whole, p.bar = whole, progressbar.NewOptions(whole, progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSpinnerType(14))
	}
	_ = p.bar.Set(int((percent - 1) * max(0, p.part)))
	p.bar.Describe(p.task + p.doing)
}

func (p *progress) erase() {
	if p.bar != nil {
		_, p.bar = p.bar.Clear(), nil
	}
}

// within names what the next steps are part of.
func (p *progress) within(task string) { p.change(func() { p.task = task }) }

// begin announces a step of unknown length.
func (p *progress) begin(doing string) { p.change(func() { p.doing, p.part = doing, -1 }) }

// observer follows a solve by the digits that it has gained.
func (p *progress) observer(rtol float64) func(iteration int, norm float64) {
	if p == nil {
		return nil
	}
	var first float64
	var shown time.Time
	return func(iteration int, norm float64) {
		if iteration == 0 {
			first = norm
		}
		if part := math.Log(norm/first) / math.Log(rtol); time.Since(shown) > redrawal/2 && !math.IsNaN(part) {
			shown = time.Now()
			p.change(func() {
				p.doing, p.part = fmt.Sprintf("iteration %d, residual %.1e", iteration, norm/first), max(0, min(part, 1))
			})
		}
	}
}

func (p *progress) stop() {
	if p != nil {
		close(p.done)
		p.stopped.Wait()
	}
}

// beside returns a writer that takes the line away before it prints.
func (p *progress) beside(w io.Writer) io.Writer {
	if p == nil {
		return w
	}
	return interrupter{p, w}
}

type interrupter struct {
	progress *progress
	out      io.Writer
}

func (i interrupter) Write(text []byte) (n int, err error) {
	i.progress.change(func() {
		i.progress.erase()
		i.progress.quietSince = time.Now()
		n, err = i.out.Write(text)
	})
	return n, err
}
