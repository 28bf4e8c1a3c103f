package amg

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tandem-linalg/tandem/internal/num"
)

// A Summary describes a hierarchy.
type Summary struct {
	// Method, Cycle and Smoother are those that run, and Precision names the type of the levels.
	Method, Cycle, Smoother, Precision string
	Levels                             []LevelSummary
	// Last says how the last level is solved.
	Last string
	// Bytes is the memory of the coarse operators and the transfers, with any packed copies, on this process.
	// RefreshBytes is that of the patterns that only a refresh needs.
	Bytes, RefreshBytes int
}

// A LevelSummary describes one level.
type LevelSummary struct {
	Rows, Nonzeros, BlockSize int
	// Weights counts the entries of the interpolation from the next level.
	Weights int
	// Sweeps counts the built-in smoother's steps on each side of the coarse correction.
	Sweeps int
	// Processes counts those that hold some of its rows.
	Processes int
}

// Summary describes the hierarchy. It has no levels until it is set up.
func (m *Multigrid[T]) Summary() Summary {
	if m.levels == nil {
		return Summary{}
	}
	return m.levels.Summary()
}

// String is the summary, as -ksp_view prints it.
func (m *Multigrid[T]) String() string { return m.Summary().String() }

func (h *hierarchy[T, H]) Summary() Summary {
	s := Summary{Method: h.method, Cycle: cmp.Or(h.config.Cycle, CycleV), Smoother: cmp.Or(h.config.Smoother, Chebyshev),
		Precision: num.KindOf[H]().String()}
	if finest := h.levels[0].nested; h.config.NestedSmoother && finest != nil {
		s.Smoother = finest.String()
	}
	for k, l := range h.levels {
		level := LevelSummary{Rows: l.rows.Global(), Nonzeros: l.nonzeros, BlockSize: l.a.Height, Weights: l.interpolated, Processes: holders(l.rows)}
		switch {
		case l.direct.Matrix != nil:
			s.Last = "by its dense inverse"
		case h.config.NestedCoarse && k+1 == len(h.levels):
			s.Last = "by " + l.nested.String()
		case h.config.NestedSmoother:
			s.Last = "by smoothing"
		default:
			s.Last, level.Sweeps = "by smoothing", len(l.weights)
		}
		if k > 0 {
			s.Bytes += l.a.bytes()
		}
		if s.Bytes += l.p.bytes() + l.r.bytes() + l.direct.bytes(); l.ap != nil {
			s.RefreshBytes += 4 * (l.ap.Nodes.Rows + l.ap.Nodes.Nonzeros())
		}
		s.Levels = append(s.Levels, level)
	}
	return s
}

func (o *operator[H]) bytes() int {
	if o.multiplier == nil {
		return 0
	}
	bytes := o.Bytes() + o.multiplier.Bytes()
	if o.single != nil {
		bytes -= 4 * o.single.Len()
	}
	if !o.IsScalar() {
		bytes += 4 * (o.Nodes.Rows + o.Nodes.Nonzeros())
	}
	return bytes
}

// Complexities returns the rows and the entries of all levels, each over those of the finest.
func (s Summary) Complexities() (grid, operator float64) {
	for _, l := range s.Levels {
		grid += float64(l.Rows) / float64(max(1, s.Levels[0].Rows))
		operator += float64(l.Nonzeros) / float64(max(1, s.Levels[0].Nonzeros))
	}
	return grid, operator
}

// String lists the settings, and then the levels in a table.
func (s Summary) String() string {
	if len(s.Levels) == 0 {
		return "not set up"
	}
	var text strings.Builder
	grid, operator := s.Complexities()
	fmt.Fprintf(&text, "%s coarsening, %s cycle, levels in %s\n", s.Method, strings.ToUpper(s.Cycle), s.Precision)
	fmt.Fprintf(&text, "smoother: %s\nlast level: %s\n", s.Smoother, s.Last)
	fmt.Fprintf(&text, "grid complexity %.3f, operator complexity %.3f\n", grid, operator)
	text.WriteString("level       rows    nonzeros  per row  block  interpolation  sweeps")
	isSpread := s.Levels[0].Processes > 1
	if isSpread {
		text.WriteString("  processes")
	}
	for k, l := range s.Levels {
		fmt.Fprintf(&text, "\n%5d %10d %11d %8.1f %6d %14d %7d", k, l.Rows, l.Nonzeros, float64(l.Nonzeros)/float64(max(1, l.Rows)), l.BlockSize, l.Weights, l.Sweeps)
		if isSpread {
			fmt.Fprintf(&text, " %10d", l.Processes)
		}
	}
	return text.String()
}
