package triangular

import (
	"cmp"
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
)

//go:embed sort.cu
var sortKernel string

const digitBits, sortChunk = 8, 512 // as in sort.cu

// sortRows sorts keys, which are below limit, on the GPU. It sets order to the rows that they came from.
func sortRows(keys, order *device.Array[int32], limit int) error {
	q, n := keys.Queue(), keys.Len()
	chunks := ceilDiv(n, sortChunk)
	counts, spareKeys, spareOrder := indices(q, chunks<<digitBits+1), indices(q, n), indices(q, n)
	defer device.Close(counts, spareKeys, spareOrder)
	if err := device.Reserve(device.GPU, counts, spareKeys, spareOrder); err != nil {
		return err
	}
	kernel := indexKernel(sortKernel, "sort_digit")
	var none, rows *device.Array[int32]
	pass := func(shift int, from, to, toRows *device.Array[int32]) error {
		launch(q, kernel, chunks*warp, []device.Operand{from.In(), counts.InOut()}, device.Int(n), device.Int(shift), from, none, counts, none, none)
		if err := csr.StartScan(counts, device.GPU); err != nil {
			return err
		}
		launch(q, kernel, chunks*warp, []device.Operand{from.In(), rows.In(), counts.In(), to.Out(), toRows.Out()},
			device.Int(n), device.Int(shift), from, rows, counts, to, toRows)
		rows = toRows
		return q.Err()
	}
	for shift := 0; shift == 0 || limit>>shift > 0; shift += 2 * digitBits {
		if err := cmp.Or(pass(shift, keys, spareKeys, spareOrder), pass(shift+digitBits, spareKeys, keys, order)); err != nil {
			return err
		}
	}
	return nil
}
