package ksp

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	gonum "gonum.org/v1/gonum/mat"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

const maxEstimateSteps = 200

// A hessenberg is the matrix of n steps of Arnoldi's process, by columns. Each has n + 1 entries.
type hessenberg [][]complex128

// arnoldi takes that many steps with M⁻¹A, from noise.
func arnoldi[T vec.Number](A *mat.Mat[T], M *pc.PC[T], steps int) (hessenberg, error) {
	rows, cols := A.Layouts()
	steps = min(steps, cols.Global())
	basis, product := make([]*vec.Vec[T], steps+1), vec.NewOn[T](A.Queue(), rows, A.Side())
	h := product.NewScalars(columnStart(steps))
	arrays := []device.AnyArray{product.Array(), h.Array()}
	for j := range basis {
		basis[j] = vec.NewOn[T](A.Queue(), cols, A.Side())
		arrays = append(arrays, basis[j].Array())
	}
	defer device.Close(arrays...)
	if err := device.Reserve(A.Side(), arrays...); err != nil {
		return nil, err
	}
	basis[0].SetNoise(0)
	if null := A.NullSpace(); null != nil {
		null.Remove(basis[0])
	}
	length := h.At(0)
	length.Norm(basis[0], vec.Two)
	for j := range steps {
		w := basis[j+1]
		basis[j].Scale(length.Inverse())
		A.Apply(product, basis[j])
		M.Apply(w, product)
		gramSchmidt[T]{}.orthogonalize(w, basis[:j+1], h.Slice(columnStart(j), columnStart(j)+j+1))
		length = h.At(columnStart(j) + j + 1)
		length.Norm(w, vec.Two)
	}
	return readHessenberg(h, steps)
}

// readHessenberg takes columns that are stored as gmres stores them. It stops at one that is not
// finite, or after one whose last entry is negligible, since the basis is then mostly rounding.
func readHessenberg[T vec.Number](stored *vec.Scalars[T], steps int) (h hessenberg, err error) {
	err = stored.Read(func(entries []complex128) {
		for j := range steps {
			column := entries[columnStart(j):columnStart(j+1)]
			if slices.ContainsFunc(column, func(z complex128) bool { return !num.IsFinite(z) }) {
				return
			}
			h = append(h, append(slices.Clone(column), make([]complex128, steps-j-1)...))
			if cmplx.Abs(column[j+1]) <= math.Sqrt(num.KindOf[T]().Epsilon())*cmplx.Abs(h[0][0]) {
				return
			}
		}
	})
	return h, err
}

func (h hessenberg) spectrum() Spectrum {
	n := len(h)
	if n == 0 {
		return Spectrum{Smallest: math.NaN(), Largest: math.NaN()}
	}
	// The real matrix [Re −Im; Im Re] has each of H's singular values twice.
	embedded := gonum.NewDense(2*n+2, 2*n, nil)
	for j, column := range h {
		for i, z := range column[:n+1] {
			embedded.Set(i, j, real(z))
			embedded.Set(n+1+i, n+j, real(z))
			embedded.Set(i, n+j, -imag(z))
			embedded.Set(n+1+i, j, imag(z))
		}
	}
	s := Spectrum{h.eigenvalues(), math.NaN(), math.NaN()}
	if svd := new(gonum.SVD); svd.Factorize(embedded, gonum.SVDNone) {
		values := svd.Values(nil)
		s.Smallest, s.Largest = values[2*n-1], values[0]
	}
	return s
}

// realRange returns the eigenvalues nearest to and farthest from zero, turned onto the real axis.
// Both are NaN if there are none.
func (h hessenberg) realRange() (near, far float64) {
	if len(h) == 0 {
		return math.NaN(), math.NaN()
	}
	values := h.eigenvalues()
	byModulus := func(a, b complex128) int { return cmp.Compare(cmplx.Abs(a), cmplx.Abs(b)) }
	signed := func(z complex128) float64 { return math.Copysign(cmplx.Abs(z), real(z)) }
	return signed(slices.MinFunc(values, byModulus)), signed(slices.MaxFunc(values, byModulus))
}

// eigenvalues returns those of the square part, by the shifted QR algorithm, which gonum has only
// for real matrices.
func (h hessenberg) eigenvalues() []complex128 {
	a, values := make(hessenberg, len(h)), make([]complex128, len(h))
	for j := range h {
		a[j] = slices.Clone(h[j])
	}
	for last := len(a) - 1; last >= 0; last-- {
		for sweep := 1; last > 0 && sweep < 300; sweep++ {
			below := cmplx.Abs(a[last-1][last])
			if below <= 0x1p-52*(cmplx.Abs(a[last][last])+cmplx.Abs(a[last-1][last-1])) {
				break
			}
			shift := a.wilkinsonShift(last)
			if sweep%10 == 0 {
				shift += complex(0.75*below, 0.5*below) // leaves any cycle
			}
			a[:last+1].sweep(shift)
		}
		values[last] = a[last][last]
	}
	slices.SortFunc(values, func(a, b complex128) int {
		return cmp.Or(cmp.Compare(real(a), real(b)), cmp.Compare(imag(a), imag(b)))
	})
	return values
}

// wilkinsonShift returns the eigenvalue of the 2 × 2 block that ends at last, nearer its last entry.
func (h hessenberg) wilkinsonShift(last int) complex128 {
	half, mean := (h[last-1][last-1]-h[last][last])/2, cmplx.Sqrt(h[last][last-1])*cmplx.Sqrt(h[last-1][last])
	size := complex(cmplx.Abs(half)+cmplx.Abs(mean)+tiny, 0)
	root := size * cmplx.Sqrt(half/size*(half/size)+mean/size*(mean/size))
	if cmplx.Abs(half+root) > cmplx.Abs(half-root) {
		root = -root
	}
	return h[last][last] + half + root
}

// sweep replaces the square part by RQ + σI, where QR = H − σI.
func (h hessenberg) sweep(shift complex128) {
	rotations := make([]rotation, len(h)-1)
	for j, column := range h {
		column[j] -= shift
		for i, g := range rotations[:j] {
			column[i], column[i+1] = g.apply(column[i], column[i+1])
		}
		if j < len(rotations) {
			rotations[j] = rotation{1, 0}
			if radius := complex(math.Hypot(cmplx.Abs(column[j]), cmplx.Abs(column[j+1])), 0); radius != 0 {
				rotations[j], column[j], column[j+1] = rotation{column[j] / radius, column[j+1] / radius}, radius, 0
			}
		}
	}
	for j, g := range rotations {
		g = rotation{cmplx.Conj(g.c), cmplx.Conj(g.s)}
		for i := range j + 2 {
			h[j][i], h[j+1][i] = g.apply(h[j][i], h[j+1][i])
		}
	}
	for j, column := range h {
		column[j] += shift
	}
}
