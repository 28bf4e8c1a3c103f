package sparse

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
)

// shortestMeanRun is where sorting runs stops being quicker than sorting triplets.
const shortestMeanRun = 3

// findRuns returns where each run of triplets in one row begins, and then their number; or nil if
// the runs are short. A list that is made by rows or by elements has long ones.
func findRuns(pool *par.Pool, row []int32) (runStart []int32) {
	const grain = 4 * recordsPerBucket
	first := make([]int32, (len(row)+grain-1)/grain+1)
	before := func(k int) int32 {
		if k == 0 {
			return -1
		}
		return row[k-1]
	}
	pool.Ranges(len(row), grain, func(lo, hi int) {
		count, previous := int32(0), before(lo)
		for _, i := range row[lo:hi] {
			if i != previous {
				count++
			}
			previous = i
		}
		first[lo/grain] = count
	})
	runs := Scan(first)
	if runs*shortestMeanRun > len(row) {
		return nil
	}
	runStart = MakeLarge[int32](runs + 1)
	runStart[runs] = int32(len(row))
	pool.Ranges(len(row), grain, func(lo, hi int) {
		next, previous := first[lo/grain], before(lo)
		for k, i := range row[lo:hi] {
			if i != previous {
				runStart[next], previous = int32(lo+k), i
				next++
			}
		}
	})
	return runStart
}

// assembleRuns sorts only the runs by row, and then sums each row from where its triplets lie.
func assembleRuns[T num.Number](pool *par.Pool, rows, cols int, runStart, row, col []int32, values []T) CSR[T] {
	runs := len(runStart) - 1
	rowOfRun, first := pick(pool, row, runStart[:runs]), MakeLarge[int32](rows+1)
	if slices.IsSorted(rowOfRun) { // the list is a matrix already, but for the order within rows
		for run, i := range rowOfRun {
			first[i] = runStart[run+1] - runStart[run]
		}
		Scan(first)
		return Canonicalize(pool, CSR[T]{rows, cols, first, cloneLarge(pool, col), cloneLarge(pool, values)})
	}
	for _, i := range rowOfRun {
		first[i]++
	}
	Scan(first)
	byRow, cursor := MakeLarge[int32](runs), slices.Clone(first)
	for run, i := range rowOfRun {
		byRow[cursor[i]] = int32(run)
		cursor[i]++
	}

	a, s := CSR[T]{Rows: rows, Cols: cols, RowStart: cursor}, new(Accumulators[T])
	entries := s.form(pool, a.RowStart, first, min(rows, 1+len(row)/termsPerTask), func(w *accumulator[T], i int) {
		w.cover(cols)
		n := int32(0)
		for _, run := range byRow[first[i]:first[i+1]] {
			n = w.add(n, col[runStart[run]:runStart[run+1]], values[runStart[run]:])
		}
		w.emit(n)
	})
	n := Scan(a.RowStart)
	a.ColIndex, a.Values = MakeLarge[int32](n), MakeLarge[T](n)
	entries.JoinColumns(pool, a.ColIndex)
	entries.JoinValues(pool, a.Values)
	return a
}

func cloneLarge[E any](pool *par.Pool, s []E) []E {
	clone := MakeLarge[E](len(s))
	pool.Ranges(len(s), 8*recordsPerBucket, func(lo, hi int) { copy(clone[lo:hi], s[lo:hi]) })
	return clone
}

// add adds terms to a row in which n columns have been found, and returns the new n.
func (w *accumulator[T]) add(n int32, columns []int32, values []T) int32 {
	seen, sums, found, values := w.seen, &w.sums[0], &w.found[0], values[:len(columns)]
	for k, j := range columns {
		if seen[j] != 0 {
			*at(sums, j) += values[k]
			continue
		}
		seen[j], *at(sums, j), *at(found, n) = 1, values[k], j
		n++
	}
	return n
}
