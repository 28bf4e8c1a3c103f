package pc

import (
	"cmp"
	"fmt"

	gonum "gonum.org/v1/gonum/mat"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// maxSVDRows is the order at which the decomposition takes about a minute.
const maxSVDRows = 2000

// SVDConfig holds the settings of [TypeSVD].
type SVDConfig struct {
	// Zero is the size up to which a singular value counts as zero. One below nε times the largest always does.
	Zero float64
}

func (c *SVDConfig) fromOptions(db *options.DB) {
	c.Zero = db.FloatIn("pc_svd_zero_sing", 0, 0, 1e300, "size up to which a singular value is zero; one at the level of rounding always is")
	db.Ignore("pc_svd_monitor", "-ksp_view shows the rank")
}

// svd is M⁻¹ = A⁺, the pseudo-inverse of a small matrix that may be singular. The host finds it.
// Storage: a dense matrix.
type svd[T vec.Number] struct {
	config  SVDConfig
	inverse *mat.Mat[T]
	rank    int
}

func newSVD[T vec.Number](config Config) Ops[T] { return &svd[T]{config: config.SVD} }

func (*svd[T]) Queued() {}

func (s *svd[T]) String() string { return fmt.Sprint("rank ", s.rank) }

func (s *svd[T]) SetUp(A *mat.Mat[T]) error {
	rows, cols := A.Dims()
	if max(rows, cols) > maxSVDRows {
		return fault.Errorf("%w: %d × %d is more than its %d rows", mat.ErrUnsupported, rows, cols, maxSVDRows)
	}
	config, err := mat.Config{Type: mat.TypeDense}, A.CheckFinite()
	if A.Side() == device.GPU {
		config.Type, err = mat.TypeDenseCUDA, cmp.Or(err, A.Queue().Fallback("PCSetUp", "svd is computed on the host"))
	}
	if err = cmp.Or(err, s.Close()); err != nil {
		return err
	}
	a, err := A.ToCSR()
	if err != nil {
		return err
	}
	inverse := mat.Dense[T]{Rows: cols, Cols: rows, Values: make([]T, rows*cols)}
	if rows*cols > 0 {
		if err := s.invert(inverse, a); err != nil {
			return err
		}
	}
	s.inverse, err = mat.FromDenseWith(A.Queue(), inverse, config)
	return err
}

// invert takes a complex matrix as the real [Re −Im; Im Re], whose pseudo-inverse has the same form.
func (s *svd[T]) invert(inverse mat.Dense[T], a mat.CSR[T]) error {
	parts, m, n := 1, a.Rows, a.Cols
	if num.KindOf[T]().IsComplex() {
		parts = 2
	}
	embedded := gonum.NewDense(parts*m, parts*n, nil)
	for i := range m {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			j, z := int(a.ColIndex[k]), num.Widen(a.Values[k])
			if embedded.Set(i, j, real(z)); parts == 2 {
				embedded.Set(m+i, n+j, real(z))
				embedded.Set(i, n+j, -imag(z))
				embedded.Set(m+i, j, imag(z))
			}
		}
	}
	var factors gonum.SVD
	if !factors.Factorize(embedded, gonum.SVDThin) {
		return fault.Errorf("%w: its singular values were not found", mat.ErrSingular)
	}
	values := factors.Values(nil)
	zero := max(s.config.Zero, float64(max(m, n))*num.KindOf[T]().Epsilon()*values[0])
	for s.rank = 0; parts*s.rank < len(values) && values[parts*s.rank] > zero; {
		s.rank++
	}
	if s.rank == 0 {
		return nil
	}
	var columns gonum.Dense
	identity := gonum.NewDense(parts*m, m, nil)
	for i := range m {
		identity.Set(i, i, 1)
	}
	factors.SolveTo(&columns, identity, parts*s.rank)
	for i := range n {
		for j := range m {
			z := complex(columns.At(i, j), 0)
			if parts == 2 {
				z += complex(0, columns.At(n+i, j))
			}
			inverse.Set(i, j, num.Narrow[T](z))
		}
	}
	return nil
}

func (s *svd[T]) Apply(z, r *vec.Vec[T]) error {
	s.inverse.Apply(z, r)
	return nil
}

func (s *svd[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	s.inverse.H().Apply(z, r)
	return nil
}

func (s *svd[T]) Close() (err error) {
	if s.inverse != nil {
		err, s.inverse = s.inverse.Close(), nil
	}
	return err
}
