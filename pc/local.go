package pc

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/internal/coarsen"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// Spreading marks ops that take a matrix which is spread over processes. Any others are given each
// process's own block or, if they are [Exact], the whole matrix on the first process.
type Spreading interface{ Spreads() }

// A reach is which rows and columns a process's preconditioner has.
type reach uint8

const (
	ownBlock reach = iota
	overlapping
	gathered
)

// local is a preconditioner of one process, for a matrix that is spread. Storage: its matrix, unless that
// is the own block, and then four vectors.
type local[T vec.Number] struct {
	composed[T]
	config Config
	reach  reach

	inner  *PC[T]
	varies bool // on any process
	// rows and cols take a spread vector to in and out. Both are nil for the own block.
	rows, cols *vec.Scatter[T]
	in, out    *vec.Vec[T]
}

// exact is a local that solves with the whole matrix.
type exact[T vec.Number] struct{ *local[T] }

func (exact[T]) Exact() {}

// acrossProcesses returns ops that suit a spread matrix: those given, if they do.
func acrossProcesses[T vec.Number](ops Ops[T], config Config, A *mat.Mat[T]) Ops[T] {
	layout, _ := A.Layouts()
	ranks, l := layout.Comm().Size(), &local[T]{config: config}
	_, isExact := ops.(Exact)
	_, spreads := ops.(Spreading)
	switch name := config.Type; {
	case isExact:
		l.reach = gathered
		return exact[T]{l}
	case name == TypeSVD, name == TypeRedundant, name == TypeGAMG && layout.Global() <= coarsen.MaxDense:
		l.reach = gathered
	case spreads:
		return ops
	case name == TypeASM && config.Blocks.Overlap != NoOverlap:
		l.reach = overlapping
	}
	if b := &l.config.Blocks; !b.PerProcess {
		b.Count /= ranks
		if layout.Comm().Rank() < config.Blocks.Count%ranks {
			b.Count++
		}
	}
	return l
}

func (l *local[T]) SetUp(A *mat.Mat[T]) error {
	return l.setUp(A, func() (err error) {
		l.inner, l.rows, l.cols = nil, nil, nil
		config := l.config
		var B *mat.Mat[T]
		if l.reach == ownBlock {
			B, err = l.ownBlock()
		} else {
			B, err = l.fetch(&config)
		}
		if err != nil {
			return err
		}
		if l.inner, err = New(B, config); err != nil {
			return err
		}
		l.inner.SetNester(l.nester)
		l.held = append(l.held, l.inner)
		return l.always(l.setUpInner)
	})
}

func (l *local[T]) setUpInner() (err error) {
	if err := l.inner.SetUp(); err != nil {
		return l.explain(err)
	}
	rows, _ := l.matrix.Layouts()
	varying, ok := l.inner.ops.(Varying)
	l.varies, err = rows.Comm().Group().Any(ok && varying.Varies())
	return err
}

// explain says what the rows of an error refer to.
func (l *local[T]) explain(err error) error {
	if rows, _ := l.matrix.Layouts(); err != nil && l.reach != gathered {
		return fault.Errorf("counting rows from %d: %w", rows.Division().Lo, err)
	}
	return err
}

func (l *local[T]) ownBlock() (B *mat.Mat[T], err error) {
	if rows, cols := l.matrix.Layouts(); rows != cols {
		return nil, fault.Errorf("%w: the rows are spread as %v, and the columns as %v", mat.ErrUnsupported, rows.Counts(), cols.Counts())
	}
	if err := l.always(func() (err error) { B, err = l.matrix.OwnBlock(); return err }); err != nil {
		return nil, err
	}
	return B, l.passSpace(B, B.SetNearNullSpace, l.matrix.NearNullSpace())
}

// fetch returns this process's matrix, and keeps it up to date.
func (l *local[T]) fetch(config *Config) (B *mat.Mat[T], err error) {
	A := l.matrix
	storage := mat.Config{Type: mat.CSRType(A.Side()), BlockSize: A.NodeSize()}
	var rowList, colList []int
	if err := l.always(func() (err error) {
		var p spread.Part[T]
		if p, rowList, colList, err = l.collect(); err != nil {
			return err
		}
		fresh, err := mat.FromCSRWith(A.Queue(), mat.CSR[T](p.CSR), storage)
		switch {
		case err != nil:
			return err
		case B == nil:
			B, l.held = fresh, append(l.held, fresh)
		default:
			err = cmp.Or(B.Copy(fresh), fresh.Close())
		}
		B.Mark(A.Marks())
		return err
	}); err != nil {
		return nil, err
	}
	rows, cols := A.Layouts()
	if l.rows, err = l.newScatter(rows, rowList, &l.in); err != nil {
		return nil, err
	}
	if l.cols, err = l.newScatter(cols, colList, &l.out); err != nil {
		return nil, err
	}
	if l.reach == overlapping {
		if config.Blocks.partial = true; config.Blocks.Subdomains == nil {
			config.Blocks.Subdomains = equalRuns(rows.Local(), A.NodeSize(), config.Blocks.Count)
		}
	} else {
		err = l.passSpace(B, B.SetNullSpace, A.NullSpace())
	}
	return B, cmp.Or(err, l.passSpace(B, B.SetNearNullSpace, A.NearNullSpace()))
}

// collect returns this process's entries, and the global indices of their rows and columns.
func (l *local[T]) collect() (p spread.Part[T], rowList, colList []int, err error) {
	A, pool := l.matrix, l.matrix.Queue().Pool()
	rows, cols := A.Layouts()
	if p, err = A.Rows(A.NodeSize()); err != nil {
		return p, nil, nil, err
	}
	if l.reach == gathered {
		if max(rows.Global(), cols.Global()) > vec.MaxLocal {
			return p, nil, nil, fault.Errorf("%w: to gather on one process", mat.ErrTooLarge)
		}
		allRows, allCols := onFirst(rows), onFirst(cols)
		p, err = spread.Move(pool, p, allRows, allCols, func(i int) int { return rows.Division().Lo + i }, p.Name)
		return p, indicesOf(allRows), indicesOf(allCols), err
	}
	h, err := halo.New(p.Division, p.Ghosts)
	for layer := 1; layer < l.config.Blocks.Overlap && err == nil; layer++ {
		var longer spread.Part[T]
		if longer, err = spread.WithRows(pool, p, h, nil); err != nil {
			break
		}
		var grows bool
		if grows, err = rows.Comm().Group().Any(len(longer.Ghosts) > len(h.Ghosts)); !grows || err != nil {
			break
		}
		h, err = halo.New(p.Division, spread.WholeNodes(longer.Ghosts, A.NodeSize()))
	}
	if err == nil {
		p, err = spread.Square(pool, p, h)
	}
	list := slices.Concat(indicesOf(rows.Division()), p.Ghosts)
	return p, list, list, err
}

func onFirst(layout vec.Layout) halo.Division {
	counts := make([]int, layout.Comm().Size())
	counts[0] = layout.Global()
	return halo.Divide(layout.Comm(), counts...)
}

func indicesOf(d halo.Division) []int {
	indices := make([]int, d.Local())
	for k := range indices {
		indices[k] = d.Lo + k
	}
	return indices
}

func (l *local[T]) newScatter(whole vec.Layout, indices []int, part **vec.Vec[T]) (*vec.Scatter[T], error) {
	scatter, err := vec.NewGlobalScatter[T](l.matrix.Queue(), whole, l.matrix.Side(), indices)
	if err != nil {
		return nil, err
	}
	l.held = append(l.held, scatter)
	return scatter, l.newVecs(vec.SelfLayout(len(indices)), part)
}

// passSpace gives B, by way of set, its part of a space.
func (l *local[T]) passSpace(B *mat.Mat[T], set func(*mat.NullSpace[T]), space *mat.NullSpace[T]) error {
	var parts []*vec.Vec[T]
	for k := 0; space != nil && k < len(space.Vectors()); k++ {
		part, _ := B.NewVecs()
		defer part.Close()
		if parts = append(parts, part); l.cols == nil {
			part.Copy(space.Vectors()[k].Local())
		} else {
			l.cols.Forward(part, space.Vectors()[k])
		}
	}
	if set(nil); parts == nil {
		return nil
	}
	passed, err := mat.NewNullSpace(parts...)
	if err == nil && len(passed.Vectors()) > 0 {
		set(passed)
		l.held = append(l.held, passed)
	}
	return err
}

func (l *local[T]) Apply(z, r *vec.Vec[T]) error {
	l.apply(l.inner.Apply, z, l.cols, l.out, l.in, l.rows, r)
	return nil
}

func (l *local[T]) SetUpAdjoint() error { return l.explain(l.inner.SetUpAdjoint()) }

func (l *local[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	l.apply(l.inner.ApplyAdjoint, z, l.rows, l.in, l.out, l.cols, r)
	return nil
}

func (l *local[T]) apply(solve func(z, r *vec.Vec[T]), z *vec.Vec[T], back *vec.Scatter[T], out, in *vec.Vec[T], there *vec.Scatter[T], r *vec.Vec[T]) {
	if z.Queue().Settle(); there == nil {
		solve(z.Local(), r.Local())
		return
	}
	there.Forward(in, r)
	solve(out, in)
	back.Reverse(z, out)
}

func (l *local[T]) Varies() bool { return l.varies }

func (l *local[T]) String() string {
	if l.inner == nil {
		return "not set up"
	}
	where := [...]string{ownBlock: "on each process's own block; the first has", overlapping: "on each process's rows and their overlap; the first has",
		gathered: "with the matrix gathered on the first process:"}[l.reach]
	return fmt.Sprintf("%s %v", where, l.inner)
}
