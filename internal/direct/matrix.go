package direct

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

const (
	eventAnalyse = "MatFactorSymbolic"
	eventFactor  = "MatFactorNumeric"
	eventSolve   = "MatSolve"
	whatCopy     = "the factors' copy of the matrix"
)

// A matrix is a solver's own copy, which it can read by rows and by columns.
type matrix struct {
	csr.Pattern
	kind    num.Kind
	columns *csr.Plan
	values  buffer
}

func matrixBytes(p csr.Pattern, kind num.Kind) int {
	return 4*(p.Rows+p.Cols+2) + (3*4+kind.Size())*p.Nonzeros()
}

// newMatrix copies a pattern.
func newMatrix(p csr.Pattern, kind num.Kind) (m *matrix, err error) {
	q := p.Queue()
	m = &matrix{Pattern: p, kind: kind, values: device.NewArray[uint8](q, p.Nonzeros()*kind.Size(), whatCopy)}
	m.Start, m.Index = device.NewArray[int32](q, p.Rows+1, whatCopy), device.NewArray[int32](q, p.Nonzeros(), whatCopy)
	if err = device.Reserve(device.GPU, m.Start, m.Index, m.values); err == nil {
		m.run(eventAnalyse, []device.Operand{p.Start.In(), p.Index.In(), m.Start.Out(), m.Index.Out()}, func(l *csr.Launcher) {
			m.eachWord(l, "copy_words", p.Start.Len(), p.Start, m.Start)
			m.eachWord(l, "copy_words", p.Index.Len(), p.Index, m.Index)
		})
		m.columns, err = csr.Transpose(m.Pattern, device.GPU)
	}
	if err != nil {
		_ = m.close()
		return nil, err
	}
	return m, nil
}

func (m *matrix) close() (err error) {
	if m == nil {
		return nil
	}
	if m.columns != nil {
		err = m.columns.Close()
	}
	return cmp.Or(err, m.Close(), m.values.Close())
}

func (m *matrix) run(event string, operands []device.Operand, start func(*csr.Launcher)) {
	m.Queue().Run(device.Task{Event: event, Side: device.GPU, Operands: operands, GPU: csr.Launches(start)})
}

func (m *matrix) eachWord(l *csr.Launcher, kernel string, words int, args ...device.Arg) {
	startKernel(l, m.kind, matrixSource, kernel, blocksFor(words), append([]device.Arg{device.Int(words)}, args...)...)
}

func (m *matrix) in() []device.Operand {
	return []device.Operand{m.Start.In(), m.Index.In(), m.values.In(), m.columns.Start.In(), m.columns.Index.In(), m.columns.Source.In()}
}

// lines returns the rows or the columns as an argument, and their number.
func (m *matrix) lines(byColumns bool) (device.Struct, int) {
	if byColumns {
		return device.Struct{m.columns.Start, m.columns.Index, m.columns.Source, m.values, device.Int(m.Cols)}, m.Cols
	}
	return device.Struct{m.Start, m.Index, device.Int(0), m.values, device.Int(m.Rows)}, m.Rows
}

func (m *matrix) eachLine(l *csr.Launcher, kernel string, byColumns bool, args ...device.Arg) {
	lines, count := m.lines(byColumns)
	startKernel(l, m.kind, matrixSource, kernel, blocksFor(warp*count), append([]device.Arg{lines}, args...)...)
}

// ask returns what kernels write to so many words that start as zeros.
func (m *matrix) ask(words int, operands []device.Operand, start func(l *csr.Launcher, answer buffer)) ([]uint64, error) {
	answer := device.NewArray[uint8](m.Queue(), 8*words, "findings")
	defer answer.Close()
	if err := answer.Reserve(device.GPU); err != nil {
		return nil, err
	}
	m.run(eventFactor, append(operands, answer.InOut()), func(l *csr.Launcher) { start(l, answer) })
	return read[uint64](answer)
}

// has reports whether p is the matrix's pattern.
func (m *matrix) has(p csr.Pattern) (bool, error) {
	if m == nil || p.Rows != m.Rows || p.Cols != m.Cols || p.Nonzeros() != m.Nonzeros() {
		return false, nil
	}
	differ, err := m.ask(1, []device.Operand{p.Start.In(), p.Index.In(), m.Start.In(), m.Index.In()}, func(l *csr.Launcher, differ buffer) {
		m.eachWord(l, "compare_words", p.Start.Len(), p.Start, m.Start, differ)
		m.eachWord(l, "compare_words", p.Index.Len(), p.Index, m.Index, differ)
	})
	return err == nil && differ[0] == 0, err
}

// setValues copies the values of a matrix with the same pattern.
func setValues[T num.Number](m *matrix, values *device.Array[T]) {
	m.run(eventFactor, []device.Operand{values.In(), m.values.Out()}, func(l *csr.Launcher) {
		m.eachWord(l, "copy_words", m.values.Len()/4, values, m.values)
	})
}

// A variant is a way to factor a matrix.
type variant struct {
	method    frontal.Method // never CholeskyOrLDL
	hermitian bool
}

// inspect returns the ways in which to try a method on the matrix, or the fault that rules it out.
func (m *matrix) inspect(method frontal.Method) ([]variant, error) {
	symmetric, tolerance := method.IsSymmetric(), 0.0
	if symmetric {
		tolerance = math.Pow(m.kind.Epsilon(), 2.0/3)
	}
	found, err := m.ask(4, m.in(), func(l *csr.Launcher, findings buffer) {
		m.eachLine(l, "inspect", false, device.Value(tolerance), findings)
	})
	if err != nil {
		return nil, err
	}
	notFinite, notHermitian, notSymmetric, notPositive := found[0], found[1], found[2], found[3]
	row, column := func(key uint64) int { return int(^key >> 32) }, func(key uint64) int { return int(uint32(^key)) }
	switch {
	case notFinite != 0:
		return nil, fault.Trace(&frontal.PivotError{Index: column(notFinite), Fault: dense.ErrNotFinite})
	case !symmetric:
		return []variant{{method: method}}, nil
	case notHermitian != 0 && (notSymmetric != 0 || method == frontal.Cholesky):
		i, j := row(notHermitian), column(notHermitian)
		return nil, fault.Trace(&frontal.AsymmetryError{Row: max(i, j), Col: min(i, j)})
	case notHermitian != 0:
		return []variant{{method: frontal.LDL}}, nil
	case notPositive != 0 && method == frontal.Cholesky:
		return nil, fault.Trace(&frontal.PivotError{Index: row(notPositive), Fault: dense.ErrNotPositiveDefinite})
	}
	return slices.DeleteFunc([]variant{{frontal.Cholesky, true}, {frontal.LDL, true}}, func(v variant) bool {
		return v.method != method && method != frontal.CholeskyOrLDL || v.method == frontal.Cholesky && notPositive != 0
	}), nil
}

// The rules of find_scales.
const (
	ruleLargest device.Int = iota
	ruleBalance
	ruleDiagonal
	ruleLength
)

// balanceSteps is the length of Ruiz's iteration. It is even, so that it ends in the rows' scales.
const balanceSteps = 12

// scales returns the powers of two by which the rows and the columns are multiplied, or nil for ones.
func (f *factors) scales(method frontal.Method) (rows, columns buffer) {
	switch {
	case method == frontal.LU:
		return f.rowScales, f.colScales
	case method != frontal.QR:
		return f.rowScales, f.rowScales
	case f.wide:
		return f.rowScales, nil
	}
	return nil, f.colScales
}

// scale finds the scales as the host does, and the scaled values in the factors' precision.
func (f *factors) scale(l *csr.Launcher, m *matrix, method frontal.Method) {
	find := func(byColumns bool, rule device.Int, across, scales buffer) {
		m.eachLine(l, "find_scales", byColumns, rule, across, scales)
	}
	rows, columns := f.scales(method)
	switch method {
	case frontal.LU:
		find(false, ruleLargest, f.matchedScales, rows)
		find(true, ruleLargest, rows, columns)
	case frontal.QR:
		find(!f.wide, ruleLength, nil, cmp.Or(rows, columns))
	case frontal.Cholesky:
		find(false, ruleDiagonal, nil, rows)
	default:
		var last buffer
		for step := range balanceSteps {
			next := [...]buffer{f.colScales, rows}[step%2]
			find(false, ruleBalance, last, next)
			last = next
		}
	}
	m.eachLine(l, "scale_values", false, rows, columns, device.Struct{f.values, device.Bool(f.kind != m.kind)})
}
