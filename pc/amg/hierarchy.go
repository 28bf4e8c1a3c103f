package amg

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/coarsen"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

const (
	defaultMaxLevels  = 25
	defaultCoarseRows = 128
	// On the GPU, a finest level with fewer entries than this is not worth packing.
	packedEntries = 2 << 20
	// singleCondition is the largest condition number, as far as the hierarchy reveals it, that
	// single precision is trusted with.
	singleCondition = 2e6
	// unscaledRange is how far from 1 a diagonal may be for its squares to be safe in double precision.
	unscaledRange = 0x1p200
)

func (c Config) coarseRows() int {
	return min(cmp.Or(c.CoarseRows, defaultCoarseRows), coarsen.MaxDense)
}

// A hierarchy holds levels of type H, for a matrix of type T.
type hierarchy[T, H vec.Number] struct {
	config    Config
	work      *work.Work // owns all the arrays
	side      device.Side
	levels    []*level[H]
	method    string
	hermitian bool
	// borrows is set if the finest level is the caller's matrix, and not a copy.
	borrows bool
	// negated is set if all of the finest level's diagonal is negative.
	negated bool

	// The finest level is the matrix times scale. Where H is not T, r is divided by size.
	scale *vec.Scalar[T]
	size  *vec.Scalar[T]
}

// A level is an operator, its smoother, and the way to the next level if there is one.
type level[H vec.Number] struct {
	a, p, r operator[H]
	rows    vec.Layout
	// room is how many ghosts its vectors can take. nonzeros and interpolated count the entries of a and p on all processes.
	room, nonzeros, interpolated int
	// ap is the pattern of a·p, which a refresh needs.
	ap *coarsen.Matrix[H]
	// direct is the inverse of a small last level.
	direct operator[H]

	mass *device.Array[float64]
	// inverse∘a has no eigenvalue much above 1. bound is what ℓ1-Jacobi was divided by for that.
	inverse *vec.Vec[H]
	bound   float64
	skewed  bool
	weights []vec.Expr[H] // of the smoother's steps

	b, x, spare *vec.Vec[H]
	krylov      *krylov[H]
	nested      *nested[H]
}

func (h *hierarchy[T, H]) mixed() bool { return num.KindOf[T]() != num.KindOf[H]() }

func newVec[H vec.Number](w *work.Work, n int) *vec.Vec[H] {
	return vec.FromArray(work.NewArray[H](w, n), w.Side())
}

func newScalars[H vec.Number](w *work.Work, beside *vec.Vec[H], n int) *vec.Scalars[H] {
	scalars := beside.NewScalars(n)
	w.Own(scalars.Array())
	return scalars
}

func (h *hierarchy[T, H]) Build(s *source[T]) error {
	w := coarsen.NewWork(s.Queue(), s.Side)
	h.work, h.side, h.hermitian = w, s.Side, s.Hermitian
	h.method = cmp.Or(h.config.Method, chooseMethod(s))
	if s.Side == device.GPU {
		defer s.Queue().Expect(coarsen.Kernels[H](h.method == Classical, s.blockSize > 1 || len(s.modes) > 1)...)()
	}
	like := vec.FromArray(s.Values, s.Side)
	h.scale, h.size = newScalars(w, like, 1).At(0), newScalars(w, like, 1).At(0)

	size := 1
	if h.method == Aggregation && s.blockSize <= coarsen.MaxBlock {
		size = s.blockSize
	}
	a := coarsen.Blocked[H](w, s.Pattern, size)
	if h.borrows = h.canBorrow(s) && a.Pattern == s.Pattern; h.borrows {
		w.Fail(a.Values.Close())
	}
	h.load(w, a, s)
	c := newCoarsener(h, s, a)
	for l := newLevel(w, a, s.rows, s.ghosts, 0); l != nil && w.Err() == nil; {
		k := len(h.levels)
		if h.levels = append(h.levels, l); k == 0 && h.borrows {
			l.a.front = any(s.front).(*mat.Mat[H])
		}
		if err := h.prepare(w, k); err != nil {
			return err
		}
		l.weights = smootherWeights[H](h.config, h.hermitian, cheapLevel*l.nonzeros <= h.levels[0].nonzeros && k > 1)
		if l.rows.Global() <= h.lastRows() || k+1 >= cmp.Or(h.config.MaxLevels, defaultMaxLevels) {
			break
		}
		w.Fail(device.Close(l.b.Array(), l.x.Array(), l.spare.Array())) // the products are the peak of memory
		next := c.next(l, k)
		if l.newVectors(w); next != nil {
			l.interpolated = total(w, l.rows, l.p.Nonzeros())
		}
		l = next
	}
	if w.Err() != nil {
		return w.Err()
	}
	// The packed copy is made last, when the products have given back their memory.
	if finest := &h.levels[0].a; finest.Nonzeros() > packedEntries && !finest.packed {
		finest.ready(w, true)
	}
	if h.config.Cycle == CycleK {
		for _, l := range h.levels[1:max(1, len(h.levels)-1)] {
			l.krylov = newKrylov(w, l)
		}
	}
	if s.owned { // the finest level may have borrowed the pattern
		w.Own(s.Start, s.Index)
		_, s.owned = s.Values.Close(), false
	}
	if w.Err() != nil {
		return w.Err()
	}
	return h.nest(s)
}

// newLevel returns the level of a, whose last columns are the ghosts. Its vectors have room for at least that many too.
func newLevel[H vec.Number](w *work.Work, a *coarsen.Matrix[H], rows vec.Layout, ghosts []int, room int) *level[H] {
	l := &level[H]{a: operator[H]{Matrix: a}, rows: rows, room: max(room, len(ghosts)), nonzeros: total(w, rows, a.Values.Len())}
	if rows.IsSpread() {
		l.a.gathers = newExchange[H](w, rows, ghosts)
	}
	l.mass, l.inverse = work.NewArray[float64](w, a.Rows+room).Slice(0, a.Rows), l.newVec(w)
	l.newVectors(w)
	return l
}

// total returns the sum of a count over the layout's processes.
func total(w *work.Work, layout vec.Layout, count int) int {
	if w.Err() == nil {
		w.Fail(layout.Comm().Group().Sum(&count))
	}
	return count
}

func (l *level[H]) newVec(w *work.Work) *vec.Vec[H] {
	return vec.FromArrayOn(work.NewArray[H](w, l.a.Rows+l.room).Slice(0, l.a.Rows), l.rows, w.Side())
}

func (l *level[H]) newVectors(w *work.Work) {
	l.b, l.x, l.spare = l.newVec(w), l.newVec(w), l.newVec(w)
}

// lastRows returns the size at which coarsening stops.
func (h *hierarchy[T, H]) lastRows() int {
	if h.config.NestedCoarse {
		return cmp.Or(h.config.CoarseRows, defaultCoarseRows)
	}
	return h.config.coarseRows()
}

// double reports whether the levels are in double precision.
func (h *hierarchy[T, H]) double() bool { return !num.KindOf[H]().IsSingle() }

// canBorrow reports whether s's own values can serve, with no conversion and no scaling.
func (h *hierarchy[T, H]) canBorrow(s *source[T]) bool {
	size := math.Abs(s.Scale)
	return h.double() && !s.owned && 1/unscaledRange < size && size < unscaledRange
}

// load sets the finest level's values.
func (h *hierarchy[T, H]) load(w *work.Work, a *coarsen.Matrix[H], s *source[T]) {
	if h.borrows {
		a.Values, h.negated = any(s.Values).(*device.Array[H]), s.Scale < 0
		if w.Err() == nil {
			h.scale.Set(vec.Const[T](1))
		}
		return
	}
	values := a.Values
	if values.Len() != s.Nonzeros() {
		values = work.NewArray[H](w, s.Nonzeros())
		defer values.Close()
		defer coarsen.Pad(w, a, s.Pattern, values)
	}
	if w.Err() == nil {
		h.scale.Set(vec.Real[T](s.Scale))
		vec.Convert(vec.FromArray(values, h.side), vec.Real[H](s.Scale), vec.FromArray(s.Values, h.side))
	}
}

// prepare makes the smoother or the inverse of level k from its values.
func (h *hierarchy[T, H]) prepare(w *work.Work, k int) error {
	l := h.levels[k]
	if k > 0 {
		h.levels[k-1].restrictMass(w, l.mass)
		h.roundTransfers(w, h.levels[k-1])
	}
	found := coarsen.Survey(w, l.a.Matrix, k == 0, l.mass, l.inverse.Array(), l.b.Array())
	if l.rows.IsSpread() {
		found.Negative = !everywhere(w, l.rows, !found.Negative)
	}
	rows := l.rows.Global()
	isDirect := !h.config.NestedCoarse && holders(l.rows) <= 1 && (rows <= h.config.coarseRows() || k+1 == h.config.MaxLevels && rows <= coarsen.MaxDense)
	switch {
	case w.Err() != nil:
		return w.Err()
	case k == 0 && found.ZeroDiagonal >= 0 && !isDirect && !h.mixed():
		row := l.rows.Division().Lo + found.ZeroDiagonal
		return fault.Trace(&mat.EntryError{Row: row, Col: row, Err: ErrZeroDiagonal})
	case h.mixed() && !everywhere(w, l.rows, found.Cancellation <= singleCondition):
		return cmp.Or(w.Err(), errImprecise)
	}
	l.skewed = found.Longest > coarsen.HubLength(l.a.Pattern)
	l.a.ready(w, l.skewed || l.a.packed || k == 0 && h.side == device.CPU)
	if isDirect {
		if l.direct.Matrix == nil {
			l.direct.Matrix = coarsen.NewDense[H](w, l.a.Rows)
		}
		norm, nullity := coarsen.Invert(w, l.direct.Matrix, l.a.Matrix, l.mass)
		if h.mixed() && !everywhere(w, l.rows, nullity == 0 && norm <= singleCondition) {
			return cmp.Or(w.Err(), errImprecise)
		}
		l.direct.ready(w, false)
	} else if h.hermitian && (h.negated || !found.Negative) {
		l.tighten(w)
	}
	return w.Err()
}

// restrictMass sets that of the next level.
func (l *level[H]) restrictMass(w *work.Work, coarse *device.Array[float64]) {
	coarsen.RestrictMass(w, coarse.Longer(l.r.Rows-coarse.Len()), l.r.Matrix, l.mass)
	if l.r.scatters == nil || w.Err() != nil {
		return
	}
	if exchange := exchangeOn[float64](w, l.r.scatters.Halo); exchange != nil {
		exchange.Fold(coarse)
		w.Fail(exchange.Close())
	}
}

// roundTransfers halves the memory of their values, where the levels are in double precision by necessity.
func (h *hierarchy[T, H]) roundTransfers(w *work.Work, l *level[H]) {
	if h.double() && !h.config.FullPrecision && !l.rows.IsSpread() {
		l.p.round(w)
		l.r.round(w)
	}
}

func (h *hierarchy[T, H]) Refresh(s *source[T]) error {
	if h.mixed() && !s.suitsSingle() || h.borrows && !h.canBorrow(s) {
		return errImprecise
	}
	w := coarsen.NewWork(s.Queue(), h.side)
	defer w.Close()
	h.load(w, h.levels[0].a.Matrix, s)
	for k, l := range h.levels {
		if err := h.prepare(w, k); err != nil {
			return err
		}
		if k+1 == len(h.levels) {
			break
		}
		if l.rows.IsSpread() {
			refreshAcross(w, l, h.levels[k+1])
			continue
		}
		l.ap.Values = work.NewArray[H](w, l.ap.Values.Len())
		l.p.widen(w)
		coarsen.Retimes(w, l.ap, l.a.Matrix, l.p.Matrix)
		if l.p.single != nil {
			l.p.round(w)
		}
		l.r.widen(w)
		coarsen.Retimes(w, h.levels[k+1].a.Matrix, l.r.Matrix, l.ap)
		w.Fail(l.ap.Values.Close())
	}
	return h.nest(s)
}

func (h *hierarchy[T, H]) Close() {
	for _, l := range h.levels {
		l.nested.close()
		l.p.close()
		l.r.close()
	}
	h.CloseOperators()
}

// CloseOperators releases all but what an adjoint has borrowed.
func (h *hierarchy[T, H]) CloseOperators() {
	for _, l := range h.levels {
		l.a.close()
		l.direct.close()
	}
	if h.levels = nil; h.work != nil {
		h.work.Close()
	}
}
