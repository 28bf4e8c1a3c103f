package ordering

import "github.com/tandem-linalg/tandem/internal/par"

// Forecast is Predict for the order that Auto would choose, unless the factorization would take more
// than mostFlops. Then it gives up as early as it can: on a mesh, after a few passes over g.
func Forecast(pool *par.Pool, g Graph, mostFlops float64) (nonzeros, flops float64, within bool) {
	perm, _ := cheapestOrder(pool, g, mostFlops)
	if perm == nil {
		return 0, 0, false
	}
	nonzeros, flops = Predict(pool, g, perm)
	return nonzeros, flops, flops <= mostFlops
}
