package pc

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// findFields returns two or more fields that hold every row, each with a name and a block size.
func findFields[T vec.Number](A *mat.Mat[T], c FieldSplitConfig) (fields []mat.Field[T], err error) {
	rows, _ := A.Layouts()
	n, nodeSize := rows.Local(), cmp.Or(c.BlockSize, A.NodeSize())
	switch {
	case nodeSize < 1 || !rows.Division().HasNodesOf(nodeSize):
		return nil, fault.Errorf("%w: %d rows do not divide into nodes of %d", ErrFields, n, nodeSize)
	case c.DetectSaddlePoint:
		fields, err = byDiagonal(A)
	case c.BlockSize == 0 && len(A.Fields()) > 0:
		fields, err = groupFields(A.Fields(), c.Groups)
	default:
		fields, err = byComponent[T](n, nodeSize, c.Groups)
	}
	if err != nil {
		return nil, err
	}
	left := uncovered(n, rowsOf(fields))
	if some, err := rows.Comm().Group().Any(left != nil); err != nil {
		return nil, err
	} else if some {
		fields = append(fields, mat.Field[T]{Rows: left})
	}
	for k := range fields {
		f := &fields[k]
		if f.Name = cmp.Or(f.Name, strconv.Itoa(k)); f.BlockSize == 0 {
			if f.BlockSize, err = commonRun(rows.Comm(), f.Rows, nodeSize); err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(fields[:k], func(earlier mat.Field[T]) bool { return strings.EqualFold(earlier.Name, f.Name) }) {
			return nil, fault.Errorf("%w: two are named %s", ErrFields, f.Name)
		}
	}
	switch {
	case len(fields) < 2:
		return nil, fault.Errorf("%w: there are fewer than two; give -pc_fieldsplit_block_size or -pc_fieldsplit_detect_saddle_point, or call SetFields on the matrix", ErrFields)
	case len(fields) > 2 && c.Combination == Schur:
		return nil, fault.Errorf("%w: schur needs two, not %d; group them with -pc_fieldsplit_0_fields and -pc_fieldsplit_1_fields", ErrFields, len(fields))
	}
	return fields, nil
}

func rowsOf[T vec.Number](fields []mat.Field[T]) (parts [][]int) {
	for _, f := range fields {
		parts = append(parts, f.Rows)
	}
	return parts
}

// byDiagonal returns the rows whose diagonal entry is not zero, and then the others.
func byDiagonal[T vec.Number](A *mat.Mat[T]) ([]mat.Field[T], error) {
	rows, _ := A.Layouts()
	d, fields := vec.NewOn[T](A.Queue(), rows, A.Side()), make([]mat.Field[T], 2)
	defer d.Close()
	if err := cmp.Or(A.Diagonal(d), d.Read(func(values []T) {
		for i, v := range values {
			f := &fields[0]
			if v == 0 {
				f = &fields[1]
			}
			f.Rows = append(f.Rows, i)
		}
	})); err != nil {
		return nil, err
	}
	zeros := len(fields[1].Rows)
	if err := rows.Comm().Group().Sum(&zeros); err != nil {
		return nil, err
	}
	if zeros == 0 || zeros == rows.Global() {
		return nil, fault.Errorf("%w: %d of %d diagonal entries are zero, so no saddle point shows", ErrFields, zeros, rows.Global())
	}
	return fields, nil
}

// singly returns groups if there are any, and otherwise each of count members alone.
func singly(groups [][]int, count int, member string) ([][]int, error) {
	for k, group := range groups {
		if len(group) == 0 || slices.Min(group) < 0 || slices.Max(group) >= count {
			return nil, fault.Errorf("%w: field %d is to hold %v, and there are %d %s", ErrFields, k, group, count, member)
		}
	}
	if len(groups) > 0 {
		return groups, nil
	}
	alone := make([][]int, count)
	for k := range alone {
		alone[k] = []int{k}
	}
	return alone, nil
}

// byComponent returns the fields that take the same components of every node.
func byComponent[T vec.Number](n, nodeSize int, groups [][]int) (fields []mat.Field[T], err error) {
	groups, err = singly(groups, nodeSize, "unknowns at a node; see -pc_fieldsplit_block_size")
	for _, group := range groups {
		rows := make([]int, 0, n/nodeSize*len(group))
		for node := 0; node < n; node += nodeSize {
			for _, component := range group {
				rows = append(rows, node+component)
			}
		}
		fields = append(fields, mat.Field[T]{Rows: rows})
	}
	return fields, err
}

// groupFields joins the fields of each group into one, within which they stay fields.
func groupFields[T vec.Number](given []mat.Field[T], groups [][]int) (fields []mat.Field[T], err error) {
	groups, err = singly(groups, len(given), "fields in the matrix")
	for _, group := range groups {
		if len(group) == 1 {
			fields = append(fields, given[group[0]])
			continue
		}
		var joined mat.Field[T]
		for _, k := range group {
			member := given[k]
			member.Rows = make([]int, len(member.Rows))
			for i := range member.Rows {
				member.Rows[i] = len(joined.Rows) + i
			}
			joined.Rows, joined.Fields = append(joined.Rows, given[k].Rows...), append(joined.Fields, member)
		}
		fields = append(fields, joined)
	}
	return fields, err
}

// uncovered returns the rows below n that no part lists.
func uncovered(n int, parts [][]int) (left []int) {
	covered := make([]bool, n)
	for _, part := range parts {
		for _, i := range part {
			if 0 <= i && i < n {
				covered[i] = true
			}
		}
	}
	for i := range covered {
		if !covered[i] {
			left = append(left, i)
		}
	}
	return left
}

// perNode returns how many of the rows lie in each node, if they come in equal runs, and otherwise 1.
func perNode(rows []int, nodeSize int) int {
	run := 1
	for run < len(rows) && rows[run]/nodeSize == rows[0]/nodeSize {
		run++
	}
	if run == 1 || len(rows)%run != 0 {
		return 1
	}
	for k := 1; k < len(rows); k++ {
		if same := rows[k]/nodeSize == rows[k-1]/nodeSize; same == (k%run == 0) {
			return 1
		}
	}
	return run
}

// commonRun is [perNode] if that is the same on every process that has rows, and otherwise 1.
func commonRun(c comm.Comm, rows []int, nodeSize int) (int, error) {
	run := float64(perNode(rows, nodeSize))
	extremes := []float64{run, -run}
	if len(rows) == 0 {
		extremes = []float64{1, math.Inf(-1)}
	}
	if err := c.Max(extremes); err != nil || extremes[0] != -extremes[1] {
		return 1, err
	}
	return int(extremes[0]), nil
}

// fieldPrefixes matches fields with the prefixes that have been given settings.
type fieldPrefixes struct{ unclaimed []string }

// claim returns the prefix that has settings for one of the names, and whether there is any.
func (p *fieldPrefixes) claim(names ...string) (prefix string, found bool) {
	for _, name := range names {
		if k := slices.IndexFunc(p.unclaimed, func(given string) bool { return strings.EqualFold(given, PrefixField+name+"_") }); k >= 0 {
			prefix = p.unclaimed[k]
			p.unclaimed = slices.Delete(p.unclaimed, k, k+1)
			return prefix, true
		}
	}
	return PrefixField + names[0] + "_", false
}

// check refuses settings that no field has claimed, since their name is most likely misspelt.
func (p *fieldPrefixes) check(names []string) error {
	for _, prefix := range p.unclaimed {
		if prefix != PrefixField {
			return fault.Errorf("%w: the settings under -%s belong to none of the fields %s", ErrFields, prefix, strings.Join(names, ", "))
		}
	}
	return nil
}
