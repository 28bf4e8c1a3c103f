package device

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/fuse"
)

// A forecast is the kernels that are likely to be launched soon. It is looked at only when one has to be compiled.
type forecast struct {
	kernels []Kernel
	program *Program // that is running
}

// Expect names kernels that are about to be launched. If any kernel has to be compiled before done is
// called, these are compiled beside it, on all workers. One kernel stands for all of its source and type.
func (q *Queue) Expect(kernels ...Kernel) (done func()) {
	outer := q.forecast.kernels
	q.forecast.kernels = slices.Concat(outer, kernels)
	return func() { q.forecast.kernels = outer }
}

func (f *forecast) sources() (sources []string) {
	for _, k := range f.kernels {
		sources = append(sources, k.text())
	}
	if f.program == nil {
		return sources
	}
	var written fuse.Kernel
	for _, stretch := range f.program.stretches {
		for _, s := range stretch.steps {
			for passes := s.passes; s.side == GPU && len(passes) > 0; {
				passes = passes[written.Write(passes):]
				sources = append(sources, written.Source())
			}
		}
	}
	return sources
}
