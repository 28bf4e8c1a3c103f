package store

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
)

//go:embed residual.cu
var residualSource string

// AccurateResidual sets r = b − Ax as if in twice double precision, and rounds only the result.
func (rows *Rows[T]) AccurateResidual(r, x, b *device.Array[T]) error {
	const warp = 32
	m := rows.from
	if m.Kind != Dense {
		a, err := rows.Current()
		if err != nil {
			return err
		}
		m = FromCSR(a)
	}
	return run[T](m.Queue(), job{
		event: "MatAccurateResidual", side: m.Side(), operands: m.in(m.Values.In(), x.In(), b.In(), r.Out()), flops: 10 * m.Entries(),
		source: csr.RemainderHeader() + residualSource, kernel: "residual", items: warp * m.Rows, args: []device.Arg{m.arg(nil), device.Int(m.Rows), device.Int(m.Cols), x, b, r},
		host: func(h device.Host) {
			l, x, b, r := m.on(h), x.On(h), b.On(h), r.On(h)
			h.Ranges(len(r), max(1, entriesPerTask*len(r)/max(1, m.Entries())), func(lo, hi int) {
				for i := lo; i < hi; i++ {
					r[i] = l.accurateRow(i, x, b[i])
				}
			})
		},
	})
}

// accurateRow takes a dense matrix or plain rows.
func (l *layout[T]) accurateRow(i int, x []T, b T) T {
	left := csr.RemainderOf(b)
	if l.Kind == Dense {
		for j, v := range x {
			left.Subtract(l.at(i, j), v)
		}
	} else {
		for k := l.start[i]; k < l.start[i+1]; k++ {
			left.Subtract(l.values[k], x[l.index[k]])
		}
	}
	return left.Value()
}
