package mat

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/vec"
)

// hostSolver gives the work of the host's sparse solver to a queue.
type hostSolver[T vec.Number] struct {
	*frontal.Solver[T]
	queue  *device.Queue
	config frontal.Config
	side   device.Side // where solves belong; on the GPU they are fallbacks
	flops  int         // of a solve, without refinement and QR's reflectors
}

func newHostSolver[T vec.Number](q *device.Queue, config frontal.Config, side device.Side) *hostSolver[T] {
	return &hostSolver[T]{Solver: frontal.New[T](config), queue: q, config: config, side: side}
}

// run runs work whose error does not stick to the queue.
func (s *hostSolver[T]) run(event string, operands []device.Operand, work func(device.Host) error) (err error) {
	s.queue.Run(device.Task{Event: event, Side: device.CPU, Operands: operands, Host: func(h device.Host) error {
		err = work(h)
		return nil
	}})
	return cmp.Or(s.queue.Err(), err)
}

func (s *hostSolver[T]) Analyse(a *csr.Matrix[T]) error {
	return s.run("MatFactorSymbolic", a.In(), func(h device.Host) error { return s.Solver.Analyse(h.Pool(), a.On(h)) })
}

func (s *hostSolver[T]) Factor(a *csr.Matrix[T]) error {
	err := s.run("MatFactorNumeric", a.In(), func(h device.Host) error { return s.Solver.Factor(h.Pool(), a.On(h)) })
	if err == nil {
		statistics := s.Statistics()
		if s.flops = 2 * statistics.Entries * num.KindOf[T]().FlopScale(); statistics.Method.IsSymmetric() {
			s.flops *= 2
		}
	}
	return err
}

func (*hostSolver[T]) Waits() bool { return false }

func (s *hostSolver[T]) Solve(x, b full.Matrix[T], op dense.Op) error {
	if b.Conjugate { // solve the conjugate of the whole equation
		op ^= dense.Conjugate
	}
	operands := []device.Operand{x.Values.InOut(), b.Values.In()}
	if x.Values.Len() == x.Rows*x.Cols && !x.Values.Overlaps(b.Values) {
		operands[0] = x.Values.Out()
	}
	s.queue.Run(device.Task{
		Event: "MatSolve", Side: s.side, Operands: operands, Flops: s.flops * x.Cols,
		Host: func(h device.Host) error {
			X := hostView(x, h)
			err := s.Solver.Solve(h.Pool(), X, hostView(b, h), op)
			if x.Conjugate != b.Conjugate {
				dense.Copy(h.Pool(), X, X, true)
			}
			return translateFault[T](err, s.config.Method)
		},
	})
	return s.queue.Err()
}

// hostView returns what m stores, inside a task.
func hostView[T vec.Number](m full.Matrix[T], h device.Host) dense.Matrix[T] {
	if !m.ByColumns {
		return hostView(m.T(), h).T()
	}
	return dense.Matrix[T]{Data: m.Values.On(h), Rows: m.Rows, Cols: m.Cols, RowStride: 1, ColStride: max(m.Stride, m.Rows)}
}

func (s *hostSolver[T]) LogDet() (dense.LogDet, error) { return ask(s, "MatLogDet", s.Solver.LogDet) }

func (s *hostSolver[T]) Inertia() (dense.Inertia, error) {
	return ask(s, "MatGetInertia", s.Solver.Inertia)
}

func (s *hostSolver[T]) Condition() (float64, error) {
	return ask(s, "MatCondition", s.Solver.Condition)
}

func ask[T vec.Number, V any](s *hostSolver[T], event string, question func(*par.Pool) (V, error)) (answer V, err error) {
	err = s.run(event, nil, func(h device.Host) (err error) {
		answer, err = question(h.Pool())
		return err
	})
	return answer, err
}

func (s *hostSolver[T]) Close() error {
	s.Solver = frontal.New[T](s.config)
	return nil
}
