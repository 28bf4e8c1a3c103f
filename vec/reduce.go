package vec

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

// A Norm selects a vector norm.
type Norm uint8

// The norms. Each is NaN if an element is, and none overflows or vanishes unless its value does.
const (
	One      Norm = iota // Σ |x[i]|
	Two                  // √Σ |x[i]|²
	Infinity             // max |x[i]|
)

// Dot sets s = xᴴy.
func (s *Scalar[T]) Dot(x, y *Vec[T]) { s.reduce(fuse.Dot, "VecDot", x, y) }

// DotU sets s = xᵀy.
func (s *Scalar[T]) DotU(x, y *Vec[T]) { s.reduce(fuse.DotU, "VecTDot", x, y) }

// Sum sets s = Σ x[i].
func (s *Scalar[T]) Sum(x *Vec[T]) { s.reduce(fuse.Sum, "VecSum", x, nil) }

// Norm sets s = ‖x‖.
func (s *Scalar[T]) Norm(x *Vec[T], norm Norm) {
	s.reduce([...]fuse.Code{fuse.Norm1, fuse.Norm2, fuse.NormInf}[norm], "VecNorm", x, nil)
}

func (s *Scalar[T]) reduce(code fuse.Code, event string, x, y *Vec[T]) {
	x.mustMatch(event, y)
	s.home.store(fuse.Op{Code: code, Event: event, N: x.Len(), X: x.span(), Y: y.span(), Spread: x.layout.IsSpread()})
}

// MultiDot sets s[j] = xs[j]ᴴy, in one pass over y.
func (s *Scalars[T]) MultiDot(xs []*Vec[T], y *Vec[T]) {
	const event = "VecMDot"
	y.eachList(event, s, xs, func(out fuse.Span, list []fuse.Span) {
		y.Queue().Enqueue(s.side, &fuse.Op{Code: fuse.MultiDot, Kind: num.KindOf[T](), Event: event, N: y.Len(), Y: y.span(), List: list, Scalars: out, Spread: y.layout.IsSpread()})
	})
}

// Dot waits for vᴴy and returns it.
func (v *Vec[T]) Dot(y *Vec[T]) (T, error) {
	s := v.result()
	s.Dot(v, y)
	return s.Value()
}

// Sum waits for Σ v[i] and returns it.
func (v *Vec[T]) Sum() (T, error) {
	s := v.result()
	s.Sum(v)
	return s.Value()
}

// Norm waits for ‖v‖ and returns it.
func (v *Vec[T]) Norm(norm Norm) (float64, error) {
	s := v.result()
	s.Norm(v, norm)
	return s.Float64()
}

// results are the scalars, one for each side, that a queue uses for reductions that it waits for.
type results[T Number] [device.GPU + 1]*Scalar[T]

func (v *Vec[T]) result() *Scalar[T] {
	r, _ := device.Local(v.Queue(), func() (*results[T], error) { return new(results[T]), nil })
	if r[v.Side()] == nil {
		r[v.Side()] = v.NewScalar()
	}
	return r[v.Side()]
}
