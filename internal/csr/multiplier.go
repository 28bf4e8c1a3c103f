package csr

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A Product is the request Y = Alpha·A·X + Beta·Z. Z may be nil or Y; a nil coefficient is 1.
type Product[T num.Number] struct {
	Event       string
	Y, X, Z     *device.Array[T]
	Alpha, Beta *fuse.Expr
	// Border, if not nil, joins A·X. It is for a [Multiplier] on the host.
	Border *fuse.Border
}

// Side returns side, or CPU if one of the vectors is bound there.
func (p Product[T]) Side(side device.Side) device.Side {
	if p.Z != nil {
		side = p.Z.Place(side)
	}
	return p.X.Place(p.Y.Place(side))
}

// Enqueue gives the queue the product with a matrix that can run inside a pass.
func (p Product[T]) Enqueue(side device.Side, matrix *fuse.Product) {
	op := p.op(fuse.Apply, p.X)
	op.Product, op.Border = matrix, p.Border
	p.Y.Queue().Enqueue(side, &op)
}

// Through does the product by way of multiply, which can only set its destination to A·X.
// scratch returns a vector like Y, for when Y cannot be that destination.
func (p Product[T]) Through(side device.Side, scratch func() *device.Array[T], multiply func(dst *device.Array[T])) {
	dst := p.Y
	if p.Z != nil && p.Z.Overlaps(p.Y) {
		dst = scratch()
	}
	multiply(dst)
	if p.Alpha != nil || p.Z != nil {
		op := p.op(fuse.Combine, dst)
		op.Event = "VecAXPBY"
		p.Y.Queue().Enqueue(side, &op)
	}
}

func (p Product[T]) op(code fuse.Code, x *device.Array[T]) fuse.Op {
	op := fuse.Op{Code: code, Kind: num.KindOf[T](), Event: p.Event, N: p.Y.Len(), Dst: p.Y.Span(), X: x.Span(), A: p.Alpha}
	if p.Z != nil {
		op.Y, op.B = p.Z.Span(), p.Beta
	}
	return op
}

// A Multiplier multiplies by a matrix, and keeps a packed copy of it up to date for that.
type Multiplier[T num.Number] struct {
	a      *Matrix[T]
	direct bool

	pattern, values uint64 // the versions that the copy holds, from 1
	prepare         func()
	rows            *fuse.Product // on the host
	bound           sparse.CSR[T]
	sliced          *sparse.Sliced[T]
	packed          gpuForm[T]
	cusparse        *cusparseMatrix[T]
}

// A gpuForm is what the GPU multiplies by.
type gpuForm[T num.Number] interface {
	PackValues() error
	Multiply(Product[T])
	Bytes() int
	Close()
}

// NewMultiplier returns a multiplier for a, which must outlive it. If direct is set, or a's arrays
// can change unseen, it keeps no copy and reads the arrays themselves: through cuSPARSE on the GPU.
func NewMultiplier[T num.Number](a *Matrix[T], direct bool) *Multiplier[T] {
	m := &Multiplier[T]{a: a, direct: direct || a.Values.IsDirect() || a.Index.IsDirect()}
	m.prepare = func() { a.Queue().Fail(m.SetUp()) }
	m.rows = &fuse.Product{
		Arrays: []fuse.Span{a.Start.Span(), a.Index.Span(), a.Values.Span()},
		Flops:  2 * a.Nonzeros() * num.KindOf[T]().FlopScale(), Bytes: a.Bytes(), Bind: m.bind, Rows: m.multiplyRows,
	}
	// cuSPARSE is not asked about a matrix with no entries.
	if m.direct = m.direct && a.Nonzeros() > 0; m.direct && a.Side == device.GPU {
		m.cusparse = newCusparseMatrix(a)
	}
	return m
}

// SetUp brings the packed copy up to date. Running out of memory does not stick to the queue.
func (m *Multiplier[T]) SetUp() error {
	pattern, values := 1+m.a.Version(), 1+m.a.Values.Version()
	if pattern == m.pattern && values == m.values {
		return nil
	}
	var err error
	switch repack := pattern != m.pattern; {
	case m.cusparse != nil:
		err = m.cusparse.setUp(repack)
	case m.direct:
	case m.a.Side == device.CPU:
		err = m.packOnHost(repack)
	default:
		err = m.packOnGPU(repack)
	}
	if err != nil {
		pattern, values = 0, 0
	}
	m.pattern, m.values = pattern, values
	return err
}

func (m *Multiplier[T]) packOnHost(repack bool) error {
	q := m.a.Queue()
	q.Run(device.Task{Event: eventPack, Side: device.CPU, Operands: m.a.In(), Host: func(h device.Host) error {
		if repack {
			m.sliced = nil // lets the collector have the old copy
			m.sliced = sparse.Pack(h.Pool(), m.a.On(h))
		} else if m.sliced != nil {
			m.sliced.Refresh(h.Pool(), m.a.On(h))
		}
		if m.rows.Bytes = m.a.Bytes(); m.sliced != nil {
			m.rows.Bytes = m.sliced.Traffic()
		}
		return nil
	}})
	return q.Err()
}

func (m *Multiplier[T]) packOnGPU(repack bool) error {
	if repack {
		m.dropPacked()
		if s, err := packStencil(m.a, *m.rows); err != nil {
			return err
		} else if s != nil {
			m.packed = s
			return nil
		}
		p, err := packPattern(m.a, *m.rows)
		if err != nil {
			return err
		}
		if m.packed = p; m.a.isQuickerUnpacked(p.longest) {
			p.Close()
			m.packed = newUnpacked[T](m.a.Pattern, *m.rows, p.longest)
		}
	}
	return m.packed.PackValues()
}

func (m *Multiplier[T]) dropPacked() {
	if m.packed != nil {
		m.packed.Close()
		m.packed = nil
	}
}

func (m *Multiplier[T]) bind(onDevice bool) {
	m.bound = sparse.CSR[T]{Rows: m.a.Rows, Cols: m.a.Cols,
		RowStart: m.a.Start.Elements(onDevice), ColIndex: m.a.Index.Elements(onDevice), Values: m.a.Values.Elements(onDevice)}
}

func (m *Multiplier[T]) multiplyRows(dst, x []byte, lo int) {
	if m.sliced != nil {
		m.sliced.MulRows(num.Cast[T](dst), &m.bound, num.Cast[T](x), lo)
	} else {
		sparse.MulRows(num.Cast[T](dst), &m.bound, num.Cast[T](x), lo)
	}
}

// Multiply gives the queue a product.
func (m *Multiplier[T]) Multiply(p Product[T]) {
	m.a.Queue().Prepare(m.prepare)
	switch side := p.Side(m.a.Side); {
	case side == device.GPU && m.cusparse != nil && m.cusparse.workspace != nil:
		m.cusparse.multiply(p)
	case side == device.GPU && m.packed != nil:
		m.packed.Multiply(p)
	default: // on the host, or dropped after a failure
		p.Enqueue(side, m.rows)
	}
}

// Format says how products are done, once set up.
func (m *Multiplier[T]) Format() string {
	switch {
	case m.cusparse != nil:
		return "cuSPARSE's product"
	case m.Bytes() > 0:
		return "packed product"
	}
	return "product by rows"
}

// Bytes returns the memory of the packed copy.
func (m *Multiplier[T]) Bytes() int {
	switch {
	case m.sliced != nil:
		return m.sliced.Bytes()
	case m.packed != nil:
		return m.packed.Bytes()
	}
	return 0
}

// Close releases the packed copy, but not the matrix.
func (m *Multiplier[T]) Close() {
	m.dropPacked()
	m.cusparse.close()
	m.sliced, m.bound, m.pattern, m.values = nil, sparse.CSR[T]{}, 0, 0
}
