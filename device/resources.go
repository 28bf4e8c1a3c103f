package device

import (
	"cmp"
	"io"
	"slices"

	"github.com/tandem-linalg/tandem/internal/par"
)

// resources are what a queue must give back. They do not refer to it, so that a forgotten queue can be collected.
type resources struct {
	pool    *par.Pool
	gpu     *gpu
	closers []io.Closer
}

func (r *resources) release() (err error) {
	if r.gpu == nil {
		err = r.closeLocals()
	} else {
		err = cmp.Or(r.gpu.Bound(r.closeLocals), r.gpu.close())
	}
	r.pool.Close()
	r.gpu, r.closers = nil, nil
	return err
}

func (r *resources) closeLocals() (err error) {
	for _, closer := range slices.Backward(r.closers) {
		err = cmp.Or(err, closer.Close())
	}
	return err
}
