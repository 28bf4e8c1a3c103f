package pc

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/incomplete"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// FSAIConfig holds the settings of [TypeFSAI]. The zero value gives factors with the pattern of the matrix.
type FSAIConfig struct {
	// Power is the power of the matrix whose pattern the factors have. 0 means 1. Whatever it is, a row
	// keeps only its 32 strongest entries.
	Power int
	// Filter first takes out of the matrix the couplings with |aᵢⱼ| < Filter·√|aᵢᵢaⱼⱼ|.
	Filter float64
}

func (c *FSAIConfig) fromOptions(db *options.DB) {
	c.Power = db.IntIn("pc_fsai_power", 1, 1, incomplete.InverseRow, "power of the matrix whose pattern the factors have")
	c.Filter = db.FloatIn("pc_fsai_filter", 0, 0, 1, "least coupling that counts for the pattern, relative to √|aᵢᵢaⱼⱼ|")
}

// fsai is the factored sparse approximate inverse M⁻¹ = KᴴG. It is applied by two products, which join
// the passes around them. Storage: the two triangles, their packed copies and a vector.
type fsai[T vec.Number] struct {
	config  FSAIConfig
	pattern patternOf[T]
	inverse *incomplete.Inverse[T]
	g, k    *mat.Mat[T]
	between *vec.Vec[T]
}

func newFSAI[T vec.Number](c Config) Ops[T] {
	return &fsai[T]{config: FSAIConfig{max(1, c.FSAI.Power), c.FSAI.Filter}}
}

func (*fsai[T]) Queued() {}

func (f *fsai[T]) String() string {
	text := fmt.Sprintf("power %d, filter %g", f.config.Power, f.config.Filter)
	if f.inverse == nil {
		return text
	}
	return fmt.Sprintf("%s, %d entries in each factor", text, f.inverse.G.Nonzeros())
}

func (f *fsai[T]) SetUp(A *mat.Mat[T]) error {
	err := withRows(A, func(a *csr.Matrix[T]) error {
		if f.pattern.follow(A) || f.inverse == nil {
			if err := f.analyse(A, a); err != nil {
				return err
			}
		}
		row, err := f.inverse.Compute(a)
		if err != nil || row < 0 {
			return err
		}
		return cmp.Or(A.CheckFinite(), fault.Trace(&mat.EntryError{Row: row, Col: row, Err: ErrZeroDiagonal}))
	})
	if err != nil {
		_ = f.Close()
		return err
	}
	return cmp.Or(f.g.SetUp(), f.k.H().SetUp())
}

func (f *fsai[T]) analyse(A *mat.Mat[T], a *csr.Matrix[T]) (err error) {
	_ = f.Close()
	if f.inverse, err = incomplete.NewInverse(a, f.config.Power, f.config.Filter); err != nil {
		return err
	}
	if f.g, err = matrixOf(&f.inverse.G); err != nil {
		return err
	}
	if f.k, err = matrixOf(&f.inverse.K); err != nil {
		return err
	}
	rows, _ := A.Layouts()
	f.between = vec.NewOn[T](A.Queue(), rows, a.Side)
	return f.between.Array().Reserve(a.Side)
}

// matrixOf returns a matrix that is stored in a's arrays, and closes them when it is closed.
func matrixOf[T vec.Number](a *csr.Matrix[T]) (*mat.Mat[T], error) {
	config := mat.Config{Type: mat.TypeCSR}
	if a.Side == device.GPU {
		config.Type = mat.TypeCSRCuSPARSE
	}
	return mat.FromArrays(a.Rows, a.Cols, mat.Arrays[T]{Start: a.Start, Index: a.Index, Values: a.Values}, config)
}

func (f *fsai[T]) Apply(z, r *vec.Vec[T]) error {
	f.g.Apply(f.between, r)
	f.k.H().Apply(z, f.between)
	return nil
}

func (f *fsai[T]) SetUpAdjoint() error { return cmp.Or(f.k.SetUp(), f.g.H().SetUp()) }

func (f *fsai[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	f.k.Apply(f.between, r)
	f.g.H().Apply(z, f.between)
	return nil
}

func (f *fsai[T]) Close() (err error) {
	for _, factor := range [...]*mat.Mat[T]{f.g, f.k} {
		if factor != nil {
			err = cmp.Or(err, factor.Close())
		}
	}
	if f.between != nil {
		err = cmp.Or(err, f.between.Close())
	}
	f.inverse.Close()
	f.inverse, f.g, f.k, f.between = nil, nil, nil, nil
	return err
}
