package mat

import (
	"cmp"
	"slices"

	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/vec"
)

// spreadSelection selects from each block.
type spreadSelection[T vec.Number] struct {
	rows, cols *vec.IndexSet
	own, off   *Selection[T]
	ghosts     *vec.IndexSet
	pattern    uint64 // of the source, from 1
}

func (s *Selection[T]) refreshSpread() error {
	A, p := s.from, s.spread
	from, ok := A.spread()
	if !ok || from.turn != 0 {
		return A.unsupported("give a submatrix")
	}
	err := A.together(func() error {
		if pattern := 1 + A.PatternVersion(); pattern != p.pattern {
			p.pattern = pattern
			return s.analyseSpread(from)
		}
		result, _ := s.result.spread()
		s.result.keepMarks(0)
		return cmp.Or(p.own.Refresh(), p.off.Refresh(), result.agree())
	})
	if err != nil {
		p.pattern = 0
	}
	return err
}

func (s *Selection[T]) analyseSpread(from spreadOps[T]) error {
	A, p := s.from, s.spread
	rows, rowsErr := vec.NewLayout(A.rows.Comm(), p.rows.Len())
	cols, colsErr := vec.NewLayout(A.rows.Comm(), p.cols.Len())
	listed, err := p.cols.Indices()
	if err = cmp.Or(err, rowsErr, colsErr); err != nil {
		return err
	}
	names := slices.Repeat([]int{-1}, A.cols.Local())
	for k, j := range listed {
		if names[j] >= 0 {
			return fault.Errorf("%w: across processes a column can be selected only once", ErrUnsupported)
		}
		names[j] = cols.Division().Lo + k
	}
	if names, err = halo.Fetch(from.exchange.Halo, names); err != nil {
		return err
	}
	var kept []int
	for k, name := range names {
		if name >= 0 {
			kept = append(kept, k)
		}
	}
	slices.SortFunc(kept, func(a, b int) int { return names[a] - names[b] })
	p.dropPlans()
	if p.ghosts, err = vec.NewIndexSet(A.queue, len(names), A.Side(), kept); err != nil {
		return err
	}
	b := new(blocks[T])
	result := FromOps[T](A.queue, rows, cols, CSRType(A.Side()), spreadOps[T]{blocks: b})
	if p.own, err = from.own.Select(p.rows, p.cols); err == nil {
		b.own = p.own.Mat()
		p.off, err = from.off.Select(p.rows, p.ghosts)
	}
	if err == nil {
		b.off = p.off.Mat()
		err = b.connect(cols.Division(), spread.Union(slices.DeleteFunc(names, func(name int) bool { return name < 0 })))
	}
	switch {
	case err != nil:
		return cmp.Or(err, result.Close())
	case s.result == nil:
		s.result = result
	default:
		result.config = s.result.config
		err = s.result.become(result)
	}
	return cmp.Or(err, b.agree())
}

func (p *spreadSelection[T]) dropPlans() {
	if p == nil {
		return
	}
	for _, block := range [...]*Selection[T]{p.own, p.off} {
		if block != nil {
			block.dropPlan()
		}
	}
	_ = p.ghosts.Close() // it wraps no array
	p.own, p.off, p.ghosts = nil, nil, nil
}

// refreshSpread multiplies afresh, since the rows that it fetches would be most of the work again.
func (p *Product[T]) refreshSpread() error {
	first, last := p.factors[0], p.factors[len(p.factors)-1]
	return first.together(func() error {
		right, err := last.Rows(1)
		for k := len(p.factors) - 2; k >= 0 && err == nil; k-- {
			right, err = p.factors[k].timesRows(right)
		}
		switch {
		case err != nil:
		case p.result == nil:
			p.result, err = constructSpread(first.queue, first.rows, last.cols, right, Config{Type: CSRType(first.Side())})
		default:
			err = p.result.SetRows(right)
		}
		return err
	})
}

func (A *Mat[T]) timesRows(b spread.Part[T]) (spread.Part[T], error) {
	a, err := A.Rows(1)
	if err != nil {
		return b, err
	}
	h, err := halo.New(a.Division, a.Ghosts)
	if err == nil {
		b, err = spread.WithRows(A.queue.Pool(), b, h, nil)
	}
	if err != nil {
		return b, err
	}
	left, right := csr.Adopt(A.queue, a.CSR, A.Side()), csr.Adopt(A.queue, b.CSR, A.Side())
	defer left.Close()
	defer right.Close()
	product, err := csr.Times(left, right)
	if err != nil {
		return b, err
	}
	defer product.Close()
	rows, err := spread.Read(product)
	b.CSR = rows.Clone()
	return b, err
}
