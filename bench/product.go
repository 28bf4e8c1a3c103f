package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
)

func productTable(b *bench) error {
	systems, err := b.load(b.names(hostSystems(), []string{
		"diffusion7:100", "diffusion7:200", "diffusion27:128", "elasticity:64", "triangles:1000", "network:2000",
	}))
	if err != nil {
		return err
	}

	var jobs []peerJob
	var packed, vendor []float64
	for _, s := range systems {
		config := b.storage()
		ours, failure := b.timeProduct(s, config)
		var theirs float64
		if b.side == device.GPU && failure == nil {
			config.VendorProduct = true
			theirs, failure = b.timeProduct(s, config)
		}
		if failure != nil {
			err = errors.Join(err, b.failed(s.Name+" product", failure))
			continue
		}
		b.say("%s product: %s µs", s.Name, figure(1e6*ours))
		jobs, packed, vendor = append(jobs, peerJob{s, "-product"}), append(packed, ours), append(vendor, theirs)
	}
	peer, theirs, peerErr := b.runPeer(jobs)

	t := table{title: "The product alone", method: "y = Ax in float64, best of three batches, in microseconds. GB/s counts the bytes of the " +
		"CSR arrays and the two vectors, so a packed copy can pass the memory's own speed. The speed-up is over the fastest other column."}
	mean := 1.0
	for i, job := range jobs {
		gigabytes := float64(job.csrBytes()+2*job.vectorBytes()) / 1e9
		rival := min(cmp.Or(vendor[i], math.Inf(1)), cmp.Or(theirs[i].Solve, math.Inf(1)))
		mean *= math.Pow(rival/packed[i], 1/float64(len(jobs)))
		t.add("system", job.Name, "nonzeros", count(len(job.A.Values)),
			"packed", figure(1e6*packed[i]), "packed GB/s", figure(gigabytes/packed[i]),
			"cuSPARSE", figure(1e6*vendor[i]), "cuSPARSE GB/s", figure(gigabytes/vendor[i]),
			peer, figure(1e6*theirs[i].Solve), "speed-up", figure(rival/packed[i]))
	}
	if len(jobs) > 1 && figure(mean) != "" {
		t.add("system", "geometric mean", "speed-up", figure(mean))
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}

// timeProduct returns the seconds that one product takes, and checks what it gives.
func (b *bench) timeProduct(s system, config mat.Config) (float64, error) {
	A, err := s.matrix(b.queue, config)
	if err != nil {
		return 0, err
	}
	defer A.Close()
	x, y := A.NewVecs()
	defer device.Close(x.Array(), y.Array())
	if err := x.SetValues(s.B); err != nil {
		return 0, err
	}
	batch := 20
	if b.side == device.GPU {
		batch = 100
	}

	A.Apply(y, x) // packs, compiles and uploads
	best := math.Inf(1)
	for range runs {
		seconds, err := b.timed(func() error {
			for range batch {
				A.Apply(y, x)
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
		best = min(best, seconds/float64(batch))
	}
	product, err := y.Values()
	if err != nil {
		return 0, err
	}
	if misfit := s.misfit(product, s.B); !(misfit < 1e-12) {
		return 0, fmt.Errorf("%v is wrong by %.3g", A, misfit)
	}
	return best, nil
}
