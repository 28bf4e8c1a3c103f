package fuse

// A Combination turns the results of reductions on each process into those over all. It keeps its memory.
type Combination struct{ columns []float64 }

// Combine replaces each part, the result of its code, by way of one call of reduce. That takes the maxima
// of its first few values over all processes, and the sums of the others.
func (c *Combination) Combine(parts []complex128, codes []Code, isComplex bool, reduce func(values []float64, maxima int) error) error {
	columns := c.columns[:0]
	for k, code := range codes {
		if code == NormInf {
			columns = append(columns, real(parts[k]))
		}
	}
	maxima := len(columns)
	for k, code := range codes {
		switch re := real(parts[k]); {
		case code == NormInf:
		case code == Norm2 && re > largeAbove:
			columns = append(columns, 0, 0, re/rescale*(re/rescale))
		case code == Norm2 && re < smallBelow:
			columns = append(columns, re*rescale*(re*rescale), 0, 0)
		case code == Norm2:
			columns = append(columns, 0, re*re, 0)
		case isComplex:
			columns = append(columns, re, imag(parts[k]))
		default:
			columns = append(columns, re)
		}
	}
	c.columns = columns
	if err := reduce(columns, maxima); err != nil {
		return err
	}
	largest, sums := columns[:maxima], columns[maxima:]
	for k, code := range codes {
		switch {
		case code == NormInf:
			parts[k], largest = complex(largest[0], 0), largest[1:]
		case code == Norm2:
			parts[k], sums = complex(joinSquares(sums[0], sums[1], sums[2]), 0), sums[3:]
		case isComplex:
			parts[k], sums = complex(sums[0], sums[1]), sums[2:]
		default:
			parts[k], sums = complex(sums[0], 0), sums[1:]
		}
	}
	return nil
}
