package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
)

const (
	coarsestRows = 500
	hubLength    = 2000 // smoothing P with a row this long would fill the coarse matrix
	rigidModes   = 6
)

// A level is the time, in seconds, of each step from one matrix of a hierarchy to the next.
type level struct {
	rows                     int
	lengths                  [4]float64 // of the mean rows of A, P, AP and RAP
	transpose, ap, rap       float64
	apAgain, rapAgain, total float64
}

func algebraTable(b *bench) error {
	systems, err := b.load(b.names([]string{"diffusion7:100", "diffusion27:64", "elasticity:32", "triangles:500", "network:200"},
		[]string{"diffusion7:32", "diffusion7:100", "diffusion7:200", "elasticity:64", "network:500"}))
	if err != nil {
		return err
	}
	timeHierarchy, scalar := timeLevels[float64], "float64"
	if b.side == device.GPU {
		timeHierarchy, scalar = timeLevels[float32], "float32"
	}
	var (
		done, operands []system
		hierarchies    [][]level
		jobs           []algebraJob
	)
	for _, s := range systems {
		levels, p, failure := timeHierarchy(b, s)
		if failure != nil {
			err = errors.Join(err, b.failed(s.Name+" products", failure))
			continue
		}
		done, hierarchies, operands = append(done, s), append(hierarchies, levels), append(operands, s, p)
		jobs = append(jobs, algebraJob{Task: "galerkin", A: b.fileOf(s.Name), P: b.fileOf(p.Name), Scalar: scalar})
	}
	peers, theirs, peerErr := b.runAlgebraPeers(operands, jobs)

	t := table{title: "Sparse products", method: "The Galerkin products of smoothed aggregation, level by level, in " + scalar +
		"; best of three, in milliseconds. R is Pᵀ, \"again\" reuses the pattern, and the speed-up of R + AP + R·AP is over the fastest peer."}
	for i, s := range done {
		for depth, l := range hierarchies[i] {
			cells := []string{"system", s.Name, "rows", count(l.rows),
				"row of A, P, AP, RAP", fmt.Sprintf("%.0f, %.1f, %.0f, %.0f", l.lengths[0], l.lengths[1], l.lengths[2], l.lengths[3]),
				"R", figure(1e3 * l.transpose), "AP", figure(1e3 * l.ap), "R·AP", figure(1e3 * l.rap),
				"AP again", figure(1e3 * l.apAgain), "R·AP again", figure(1e3 * l.rapAgain), "total", figure(1e3 * l.total)}
			if depth == 0 {
				for p, peer := range peers {
					for _, step := range [...]string{"R", "AP", "R·AP", "total"} {
						cells = append(cells, peer+" "+step, figure(1e3*theirs[p][i][step]))
					}
				}
				cells = append(cells, "speed-up", figure(fastestPeer(theirs, i, "total")/l.total))
			}
			t.add(cells...)
		}
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}

// timeLevels coarsens a system to the end. It also returns the first P, for the peers.
func timeLevels[T float32 | float64](b *bench, s system) (levels []level, first system, err error) {
	a := sparse.CSR[T]{Rows: s.A.Rows, Cols: s.A.Cols, RowStart: s.A.RowStart, ColIndex: s.A.ColIndex, Values: convert[T](s.A.Values)}
	for blockSize := s.BlockSize; len(levels) == 0 || a.Rows > coarsestRows; {
		tentative, modes := aggregate(a, blockSize)
		if len(levels) > 0 && 2*tentative.Cols > a.Rows {
			break
		}
		l, p, coarse, err := timeLevel(b, a, tentative)
		if err != nil {
			return nil, first, err
		}
		if len(levels) == 0 {
			wide := mat.CSR[float64]{Rows: p.Rows, Cols: p.Cols, RowStart: p.RowStart, ColIndex: p.ColIndex, Values: convert[float64](p.Values)}
			first = system{gallery.Problem[float64]{Name: "P_" + s.Name, A: wide, B: s.B}}
		}
		levels, a, blockSize = append(levels, l), coarse, modes
	}
	return levels, first, nil
}

func timeLevel[T float32 | float64](b *bench, a, tentative sparse.CSR[T]) (l level, p, coarse sparse.CSR[T], err error) {
	A, P := csr.Adopt(b.queue, a, b.side), csr.Adopt(b.queue, tentative, b.side)
	defer A.Close()
	defer P.Close()
	if !hasHub(a.RowStart) {
		if P, err = csr.Times(A, P); err != nil {
			return l, p, coarse, err
		}
		defer P.Close()
	}
	var R, AP, RAP *csr.Matrix[T]
	if R, l.transpose, err = timeMaking(b, func() (*csr.Matrix[T], error) { return P.Transposed(false) }); err != nil {
		return l, p, coarse, err
	}
	defer R.Close()
	if AP, l.ap, l.apAgain, err = timeTimes(b, A, P); err != nil {
		return l, p, coarse, err
	}
	defer AP.Close()
	if RAP, l.rap, l.rapAgain, err = timeTimes(b, R, AP); err != nil {
		return l, p, coarse, err
	}
	defer RAP.Close()
	l.rows, l.total = a.Rows, l.transpose+l.ap+l.rap
	for i, m := range [...]*csr.Matrix[T]{A, P, AP, RAP} {
		l.lengths[i] = float64(m.Nonzeros()) / float64(m.Rows)
	}
	p, err = download(P)
	coarse, coarseErr := download(RAP)
	return l, p, coarse, cmp.Or(err, coarseErr)
}

func timeTimes[T num.Number](b *bench, x, y *csr.Matrix[T]) (product *csr.Matrix[T], first, again float64, err error) {
	if product, first, err = timeMaking(b, func() (*csr.Matrix[T], error) { return csr.Times(x, y) }); err == nil {
		again, err = b.timeRepeated(func() { _ = csr.Retimes(product, x, y) }) // its failure sticks to the queue
	}
	return product, first, again, err
}

func hasHub(rowStart []int32) bool {
	for i := range len(rowStart) - 1 {
		if rowStart[i+1]-rowStart[i] > hubLength {
			return true
		}
	}
	return false
}

// aggregate returns a tentative prolongator with the pattern that greedy aggregation of a's nodes
// gives, and its number of columns for each aggregate.
func aggregate[T float32 | float64](a sparse.CSR[T], blockSize int) (p sparse.CSR[T], modes int) {
	const free = -1
	owner, aggregates := slices.Repeat([]int32{free}, a.Rows/blockSize), int32(0)
	neighbours := func(node int) []int32 { return a.ColIndex[a.RowStart[node*blockSize]:a.RowStart[node*blockSize+1]] }
	taken := func(j int32) bool { return owner[int(j)/blockSize] != free }
	for node := range owner {
		if owner[node] == free && !slices.ContainsFunc(neighbours(node), taken) {
			for _, j := range neighbours(node) {
				owner[int(j)/blockSize] = aggregates
			}
			owner[node] = aggregates
			aggregates++
		}
	}
	if modes = 1; blockSize > 1 {
		modes = rigidModes
	}
	p = sparse.CSR[T]{Rows: a.Rows, Cols: int(aggregates) * modes, RowStart: make([]int32, 1, a.Rows+1)}
	for i := range a.Rows {
		joined := owner[i/blockSize]
		if row := neighbours(i / blockSize); joined == free {
			joined = owner[int(row[slices.IndexFunc(row, taken)])/blockSize]
		}
		for mode := range modes {
			p.ColIndex, p.Values = append(p.ColIndex, joined*int32(modes)+int32(mode)), append(p.Values, 1/T(1+(i+mode)%7))
		}
		p.RowStart = append(p.RowStart, int32(len(p.Values)))
	}
	return p, modes
}

func convert[To, From float32 | float64](values []From) []To {
	converted := sparse.MakeLarge[To](len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

func download[T num.Number](m *csr.Matrix[T]) (a sparse.CSR[T], err error) {
	a.Rows, a.Cols = m.Rows, m.Cols
	err = cmp.Or(m.Start.Read(func(v []int32) { a.RowStart = slices.Clone(v) }),
		m.Index.Read(func(v []int32) { a.ColIndex = slices.Clone(v) }), m.Values.Read(func(v []T) { a.Values = slices.Clone(v) }))
	return a, err
}
