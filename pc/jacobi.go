package pc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/diagonal"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// What [TypeJacobi] can divide each row by.
const (
	JacobiDiagonal  = "diagonal"  // aᵢᵢ
	JacobiRowMax    = "rowmax"    // maxⱼ |aᵢⱼ|
	JacobiRowSum    = "rowsum"    // Σⱼ aᵢⱼ
	JacobiRowSumAbs = "rowsumabs" // Σⱼ |aᵢⱼ|
	JacobiRowL1     = "rowl1"     // |aᵢᵢ| + L1Scale·Σⱼ≠ᵢ |aᵢⱼ|, with the sign of aᵢᵢ
)

// rowMeasures is indexed by [diagonal.Measure].
func rowMeasures() []string {
	return []string{JacobiRowMax, JacobiRowSum, JacobiRowSumAbs, JacobiRowL1}
}

// JacobiConfig holds the settings of [TypeJacobi].
type JacobiConfig struct {
	// Type is one of the Jacobi constants. With "" it is [JacobiDiagonal].
	Type string
	// L1Scale is the weight of a row's other entries in [JacobiRowL1]. 0 means 1, and a negative value 0.
	L1Scale float64
	// Abs takes the modulus of the diagonal, which makes M positive definite.
	Abs bool
}

func (c *JacobiConfig) fromOptions(db *options.DB) {
	c.Abs = db.Bool("pc_jacobi_abs", c.Abs, "use the modulus of the diagonal")
	c.Type = db.Choice("pc_jacobi_type", JacobiDiagonal, "what to divide each row by", append([]string{JacobiDiagonal}, rowMeasures()...)...)
	c.L1Scale = cmp.Or(db.When(c.Type == JacobiRowL1, "-pc_jacobi_type rowl1").FloatIn("pc_jacobi_rowl1_scale", 1, 0, 1, "weight of the entries off the diagonal"), -1)
	db.Ignore("pc_jacobi_fixdiagonal", "a zero on the diagonal always counts as 1")
}

// jacobi is M = diag(A) or another measure of each row, with 1 in place of a zero. Storage: one vector.
type jacobi[T vec.Number] struct {
	config  JacobiConfig
	inverse *vec.Vec[T]
}

func newJacobi[T vec.Number](config Config) Ops[T] { return &jacobi[T]{config: config.Jacobi} }

func (*jacobi[T]) Queued()  {}
func (*jacobi[T]) Spreads() {}

func (j *jacobi[T]) SetUp(A *mat.Mat[T]) error {
	if j.inverse == nil || j.inverse.Side() != A.Side() {
		rows, _ := A.Layouts()
		_ = j.Close()
		j.inverse = vec.NewOn[T](A.Queue(), rows, A.Side())
	}
	d := j.inverse
	if err := d.Array().Reserve(d.Side()); err != nil {
		return err
	}
	if err := j.measure(d, A); err != nil {
		return err
	}
	if j.config.Abs {
		d.Abs(d)
	}
	d.ReciprocalOr(d, vec.Const[T](1))
	return nil
}

func (j *jacobi[T]) measure(d *vec.Vec[T], A *mat.Mat[T]) error {
	if cmp.Or(j.config.Type, JacobiDiagonal) == JacobiDiagonal {
		return A.Diagonal(d)
	}
	measure := slices.Index(rowMeasures(), j.config.Type)
	if measure < 0 {
		return fault.Errorf("%w of jacobi %q; the types are %s, %s", ErrUnknownType, j.config.Type, JacobiDiagonal, strings.Join(rowMeasures(), ", "))
	}
	return withRows(A, func(a *csr.Matrix[T]) error {
		return diagonal.OfRows(d.Array(), a, diagonal.Measure(measure), max(0, cmp.Or(j.config.L1Scale, 1)))
	})
}

func (j *jacobi[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	z.Conj(j.inverse)
	z.PointwiseMul(z, r)
	return nil
}

func (j *jacobi[T]) Apply(z, r *vec.Vec[T]) error {
	z.PointwiseMul(j.inverse, r)
	return nil
}

func (j *jacobi[T]) Close() (err error) {
	if j.inverse != nil {
		err, j.inverse = j.inverse.Close(), nil
	}
	return err
}
