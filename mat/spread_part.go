package mat

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A Part is one process's rows of a matrix. Its columns are those that the process holds under the
// matrix's layout of columns, and then one for each of the global indices in Ghosts.
type Part[T vec.Number] struct {
	CSR[T]
	Ghosts []int
}

// FromPart is [FromCSRWith] for a matrix whose rows and columns are spread as the layouts say. It is
// collective. It takes the arrays over, even if it fails.
func FromPart[T vec.Number](q *device.Queue, rows, cols vec.Layout, p Part[T], config Config) (*Mat[T], error) {
	names := spread.Part[T]{Division: cols.Division(), Ghosts: p.Ghosts}
	return fromNamed(q, rows, cols, p.CSR, config, names.Name, func() error {
		if p.Cols != cols.Local()+len(p.Ghosts) {
			return fault.Errorf("%w: %d columns, for %d of the process's own and %d ghosts", ErrInvalid, p.Cols, cols.Local(), len(p.Ghosts))
		}
		if k := slices.IndexFunc(p.Ghosts, func(j int) bool { return j < 0 || j >= cols.Global() }); k >= 0 {
			return fault.Errorf("%w: ghost %d is %d, and there are %d columns", ErrInvalid, k, p.Ghosts[k], cols.Global())
		}
		return nil
	})
}

// FromRows is [FromPart] for rows whose column j has the global index first + j. With first = 0, they are
// some rows of a whole matrix's arrays.
func FromRows[T vec.Number](q *device.Queue, rows, cols vec.Layout, a CSR[T], first int, config Config) (*Mat[T], error) {
	if !rows.IsSpread() && first == 0 && a.Rows == rows.Local() && a.Cols == cols.Local() {
		return FromCSRWith(q, a, config)
	}
	return fromNamed(q, rows, cols, a, config, func(j int32) int { return first + int(j) }, func() error {
		if first < 0 || first+a.Cols > cols.Global() {
			return fault.Errorf("%w: the columns go from %d to %d, and there are %d", ErrInvalid, first, first+a.Cols, cols.Global())
		}
		return nil
	})
}

func fromNamed[T vec.Number](q *device.Queue, rows, cols vec.Layout, a CSR[T], config Config, name func(int32) int, check func() error) (*Mat[T], error) {
	return createTogether(q, rows, cols, func() (*Mat[T], error) {
		if a.Rows != rows.Local() {
			return nil, fault.Errorf("%w: %d rows, where the layout gives the process %d", ErrInvalid, a.Rows, rows.Local())
		}
		if _, err := sparse.Validate(q.Pool(), sparse.CSR[T](a)); err != nil {
			return nil, fault.Errorf("%w: %w", ErrInvalid, err)
		}
		if err := check(); err != nil {
			return nil, err
		}
		p := spread.Localize(q.Pool(), sparse.CSR[T](a), name, cols.Division())
		summed, err := canonical(q, CSR[T](p.CSR))
		if p.CSR = sparse.CSR[T](summed); err != nil {
			return nil, err
		}
		return constructSpread(q, rows, cols, p, config)
	})
}

// createTogether returns the matrix that create makes, unless that fails on any process.
func createTogether[T vec.Number](q *device.Queue, rows, cols vec.Layout, create func() (*Mat[T], error)) (A *Mat[T], err error) {
	if rows.Comm() != cols.Comm() {
		panic("mat: the rows and the columns are spread over different processes")
	}
	if err = q.Together(rows.Comm(), func() (err error) { A, err = create(); return err }); err != nil && A != nil {
		return nil, cmp.Or(err, A.Close())
	}
	return A, err
}

// constructSpread takes over p.
func constructSpread[T vec.Number](q *device.Queue, rows, cols vec.Layout, p spread.Part[T], config Config) (A *Mat[T], err error) {
	if !rows.IsSpread() {
		return construct(q, CSR[T](p.CSR), config)
	}
	c, err := chooseTogether[T](q, rows, config, len(p.Values))
	switch {
	case err != nil:
		return nil, err
	case c.config.Type == TypeShell:
		ops, err := shellOver(q, c.config, func(hidden Config) (*Mat[T], error) { return constructSpread(q, rows, cols, p, hidden) })
		if err != nil {
			return nil, err
		}
		A = FromOps(q, rows, cols, TypeShell, ops)
	case c.construct != nil || c.format.Kind != store.Compressed && c.format.Kind != store.Blocked:
		return nil, fault.Errorf("%w: a matrix of type %s cannot be spread over processes", ErrUnsupported, c.config.Type)
	default:
		b := new(blocks[T])
		A = FromOps[T](q, rows, cols, c.config.Type, spreadOps[T]{blocks: b})
		if err := b.fill(q, p, c.config); err != nil {
			return nil, cmp.Or(err, A.Close())
		}
	}
	A.config, A.vecSide = c.config, c.vecSide
	return A, nil
}

// chooseTogether takes the GPU for auto only if the mean process would, and every one has it.
func chooseTogether[T vec.Number](q *device.Queue, rows vec.Layout, config Config, entries int) (choice[T], error) {
	if entry, _ := types[T](q).Find(cmp.Or(config.Type, TypeAuto)); entry.Name == TypeAuto {
		group := rows.Comm().Group()
		err := group.Sum(&entries)
		onHost, anyErr := group.Any(autoType(q, entries/group.Size() >= manyEntries) == TypeCSR)
		if err = cmp.Or(err, anyErr); err != nil {
			return choice[T]{}, err
		}
		if config.Type = TypeCSRCuSPARSE; onHost {
			config.Type = TypeCSR
		}
	}
	return choose[T](q, config, false)
}

func (b *blocks[T]) fill(q *device.Queue, p spread.Part[T], config Config) (err error) {
	own, off := spread.Split(p)
	if b.own, err = construct(q, CSR[T](own), config); err != nil {
		return err
	}
	if b.off, err = construct(q, CSR[T](off), Config{Type: CSRType(b.own.Side())}); err != nil {
		return err
	}
	if err := b.connect(p.Division, p.Ghosts); err != nil {
		return err
	}
	return b.agree()
}

// ToPart returns a copy of this process's rows on the host, with sorted rows and ascending ghosts. It is collective.
func (A *Mat[T]) ToPart() (Part[T], error) {
	var p spread.Part[T]
	err := A.together(func() (err error) { p, err = A.Rows(1); return err })
	return Part[T]{CSR[T](p.CSR), p.Ghosts}, err
}

// Rows is [Mat.ToPart] with ghosts in whole nodes of that size, for Tandem's own packages.
func (A *Mat[T]) Rows(nodeSize int) (p spread.Part[T], err error) {
	s, ok := A.spread()
	if !ok {
		a, err := A.ToCSR()
		return spread.Part[T]{CSR: sparse.CSR[T](a), Division: A.cols.Division()}, err
	}
	var both [2]sparse.CSR[T]
	for k, block := range [...]*Mat[T]{s.own, s.off} {
		rows, err := block.currentRows("give its rows")
		if err == nil {
			both[k], err = spread.Read(rows)
		}
		if err != nil {
			return p, err
		}
	}
	p.Division, p.Ghosts = s.exchange.Division, spread.WholeNodes(s.exchange.Ghosts, nodeSize)
	p.CSR = spread.Join(A.queue.Pool(), &both[0], &both[1], spread.Renumbering(s.exchange.Ghosts, p.Ghosts), len(p.Ghosts))
	for k := 0; s.turn&conjugated != 0 && k < len(p.Values); k++ {
		p.Values[k] = num.Conj(p.Values[k])
	}
	if s.turn&transposed != 0 {
		return spread.Transpose(A.queue.Pool(), p, A.cols.Division())
	}
	return p, nil
}

// spreadAs is [Mat.As] for a matrix that is spread.
func (A *Mat[T]) spreadAs(config Config) (*Mat[T], error) {
	return createTogether(A.queue, A.rows, A.cols, func() (*Mat[T], error) {
		p, err := A.Rows(1)
		if err != nil {
			return nil, err
		}
		return constructSpread(A.queue, A.rows, A.cols, p, config)
	})
}

// SetRows gives a matrix the entries of p, which it takes over. Its pattern's version grows only if that of any
// process has changed. It is collective, and for Tandem's own packages.
func (A *Mat[T]) SetRows(p spread.Part[T]) error {
	B, err := constructSpread(A.queue, A.rows, A.cols, p, A.Config())
	if err != nil {
		return err
	}
	defer B.Close()
	return A.Copy(B)
}

func (A *Mat[T]) entryAt(s spreadOps[T], e *EntryError, inGhosts bool) {
	if e.Row += A.upright().rows.Division().Lo; inGhosts {
		e.Col = s.exchange.Ghosts[e.Col]
	} else {
		e.Col += s.exchange.Lo
	}
	if s.turn&transposed != 0 {
		e.Row, e.Col = e.Col, e.Row
	}
}

func (A *Mat[T]) mustBeSquareLayout(event string) {
	if A.IsSpread() && A.rows != A.cols {
		panic(fmt.Sprintf("%s: the rows are spread as %v, and the columns as %v", event, A.rows.Counts(), A.cols.Counts()))
	}
}
