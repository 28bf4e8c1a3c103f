package amg

import (
	"errors"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/internal/traits"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// ErrZeroDiagonal is in a [mat.EntryError] for a row that has entries, but a zero on the diagonal.
var ErrZeroDiagonal = errors.New("zero on the diagonal")

// errImprecise means that the hierarchy's form cannot hold these values: it needs double precision, or scaling.
var errImprecise = errors.New("amg: the levels cannot hold the values")

// singleContrast is the widest ratio of diagonal entries with which single precision is tried.
const singleContrast = 1e5

// nearlyHermitian is the skew up to which a matrix is treated as Hermitian. A wrong guess costs only time.
const nearlyHermitian = 1e-4

// A Multigrid is one cycle on a hierarchy that is built from a matrix's entries. It is the ops table of
// package pc's type gamg.
type Multigrid[T vec.Number] struct {
	config  Config
	solvers Solvers[T]
	levels  cycler[T] // nil until set up
	adjoint cycler[T] // nil unless that is set up, and differs

	// What the hierarchy was built from.
	matrix    *mat.Mat[T]
	pattern   uint64
	hermitian bool
}

// A cycler is a hierarchy, in whatever precision, for vectors of T.
type cycler[T vec.Number] interface {
	Build(s *source[T]) error
	Refresh(s *source[T]) error
	Apply(z, r *vec.Vec[T])
	Adjoint() (cycler[T], error)
	Summary() Summary
	CloseOperators()
	Close()
}

// A source is the finest matrix, and what is known of it.
type source[T vec.Number] struct {
	*csr.Matrix[T]
	traits.Traits
	Hermitian       bool
	rows            vec.Layout
	ghosts          []int // of the last columns
	front           *mat.Mat[T]
	solvers         Solvers[T]
	owned, singular bool
	blockSize       int
	modes           []*vec.Vec[T]
}

// New returns a multigrid that is yet to be set up.
func New[T vec.Number](config Config) *Multigrid[T] { return &Multigrid[T]{config: config} }

// Spreads says that the matrix may be spread over processes.
func (*Multigrid[T]) Spreads() {}

// Queued says that Apply only gives work to the queue; see [mat.Queued].
func (*Multigrid[T]) Queued() {}

// SetUp builds the hierarchy. If only A's values have changed since the last time, it keeps the
// interpolation and all the patterns.
func (m *Multigrid[T]) SetUp(A *mat.Mat[T]) error {
	if err := m.config.check(A.Dims()); err != nil {
		return err
	}
	m.dropAdjoint()
	rows, _ := A.Layouts()
	err := A.Queue().Together(rows.Comm(), func() error {
		s, err := inspect(A)
		if err == nil {
			err = m.setUp(A, s)
		}
		if s != nil && s.owned {
			_ = s.Close()
		}
		return err
	})
	if err != nil {
		_ = m.Close()
	}
	return err
}

func (m *Multigrid[T]) setUp(A *mat.Mat[T], s *source[T]) error {
	pattern, nests := A.PatternVersion(), m.config.NestedSmoother || m.config.NestedCoarse
	if s.solvers = m.solvers; nests {
		s.Scale = 1 // the finest level's solver works with A itself
	}
	if m.levels != nil && !m.config.Rebuild && (!nests || !A.IsSpread()) && m.matrix == A && m.pattern == pattern && m.hermitian == s.Hermitian {
		if err := m.levels.Refresh(s); !errors.Is(err, errImprecise) {
			return err
		}
	}
	_ = m.Close()
	m.matrix, m.pattern, m.hermitian = A, pattern, s.Hermitian
	typed := instanceOf(num.KindOf[T]()).(instance[T])
	m.levels = typed.NewHierarchy(m.config, s.suitsSingle() && !m.config.FullPrecision && !nests && s.rows.Global() > m.config.coarseRows())
	if err := m.levels.Build(s); !errors.Is(err, errImprecise) {
		return err
	}
	m.levels.Close()
	m.levels = typed.NewHierarchy(m.config, false)
	return m.levels.Build(s)
}

func inspect[T vec.Number](A *mat.Mat[T]) (s *source[T], err error) {
	s = &source[T]{front: A, blockSize: A.NodeSize(), singular: A.NullSpace() != nil}
	if space := A.NearNullSpace(); space != nil {
		s.modes = space.Vectors()
	} else if s.singular && s.blockSize > 1 && len(A.NullSpace().Vectors()) >= s.blockSize {
		s.modes = A.NullSpace().Vectors() // as of a body that is not held
	}
	if s.rows, _ = A.Layouts(); !A.IsSpread() {
		if s.Matrix, s.owned, err = A.Compressed(); err != nil {
			return nil, err
		}
		s.Traits, err = traits.Across(comm.Self(), s.Matrix, 0)
	} else if s.Traits, err = A.Traits(); err == nil {
		var own spread.Part[T]
		if own, err = A.Rows(s.blockSize); err == nil {
			s.Matrix, s.owned, s.ghosts = csr.AdoptLarge(A.Queue(), own.CSR, A.Side()), true, own.Ghosts
		}
	}
	s.Hermitian = s.Skew <= nearlyHermitian
	return s, err
}

func (s *source[T]) suitsSingle() bool { return !s.singular && s.Contrast <= singleContrast }

// An instance is the set-up and the cycle for one scalar type.
type instance[T vec.Number] interface {
	NewHierarchy(config Config, single bool) cycler[T]
}

// instanceOf makes Go compile the loops of the set-up here, and not in each package that names a
// solver. There it would not inline the functions that they call, and they would run at half the speed.
//
//go:noinline
func instanceOf(kind num.Kind) any {
	return [...]any{
		num.Float32: instantiated[float32, float32]{}, num.Complex64: instantiated[complex64, complex64]{},
		num.Float64: instantiated[float64, float32]{}, num.Complex128: instantiated[complex128, complex64]{},
	}[kind]
}

type instantiated[T, Single vec.Number] struct{}

func (instantiated[T, Single]) NewHierarchy(config Config, single bool) cycler[T] {
	if single {
		return &hierarchy[T, Single]{config: config}
	}
	return &hierarchy[T, T]{config: config}
}

// Apply sets z to one cycle's approximation of A⁻¹r.
func (m *Multigrid[T]) Apply(z, r *vec.Vec[T]) error {
	if m.levels == nil {
		return errNotSetUp()
	}
	m.levels.Apply(z, r)
	return nil
}

func errNotSetUp() error { return fault.Errorf("%w: multigrid is not set up", device.ErrClosed) }

// Varies reports whether the cycle is not linear, or only to a lower precision than T's.
func (m *Multigrid[T]) Varies() bool {
	return m.config.Cycle == CycleK || m.levels != nil && m.Summary().Precision != num.KindOf[T]().String()
}

// Close releases the hierarchy. A later SetUp builds it again.
func (m *Multigrid[T]) Close() error {
	if m.dropAdjoint(); m.levels != nil {
		m.levels.Close()
	}
	m.levels, m.matrix = nil, nil
	return nil
}
