package main

import (
	"errors"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
)

func commandTable(b *bench) (err error) {
	if _, missing := exec.LookPath("tandem"); missing != nil {
		b.say("the command is skipped: tandem is not on the PATH")
		return nil
	}
	const small, gpu = "solve -problem diffusion7:10 ", "-mat_type csrcusparse "
	lines := []string{"help", small, "solve -problem diffusion7:40 -mat_type csr"}
	if b.side == device.GPU {
		const cg = "-ksp_type cg -pc_type jacobi"
		lines = append(lines, small+gpu+cg, "solve -problem diffusion7:40 "+gpu+"-ksp_type cg -pc_type gamg",
			small+gpu+cg+" -device_kernel_cache none", "solve -problem diffusion7:40 "+gpu+"-ksp_type cg -pc_type gamg -device_kernel_cache none")
	}
	t := table{title: "The command", method: "From start to exit, best of three after a first run, in milliseconds."}
	measure := func(name string, words ...string) {
		best := math.Inf(1)
		for run := 0; run <= runs && (run < 1 || best < 1.5); run++ {
			start := time.Now()
			if _, failure := output(words...); failure != nil {
				err = errors.Join(err, b.failed(name, failure))
			}
			best = min(best, time.Since(start).Seconds())
		}
		t.add("command", name, "time", figure(1e3*best))
	}
	for _, line := range lines {
		words := strings.Fields("tandem " + line)
		if slices.Contains(words, "-device_kernel_cache") {
			words = append([]string{"env", "CUDA_CACHE_DISABLE=1"}, words...) // NVRTC has a cache of its own
		}
		measure("tandem "+line, words...)
	}
	if b.side == device.GPU {
		measure("a program that only opens the GPU", python(), "-S", b.peerFile("open_gpu.py"))
	}
	b.show(&t)
	return err
}

// sidesTable sets the side that auto takes beside both.
func sidesTable(b *bench) error {
	if b.side != device.GPU {
		b.say("the sides are not compared: there is no GPU")
		return nil
	}
	systems, err := b.load(b.names(nil, strings.Fields(`diffusion7:7 diffusion7:9 diffusion7:10 diffusion7:11 diffusion7:12 diffusion7:16 diffusion7:24 diffusion7:36
		diffusion27:6 diffusion27:8 diffusion27:10 diffusion27:14 diffusion27:24 elasticity:3 elasticity:4 elasticity:5 elasticity:6 elasticity:11
		rotated9:20 rotated9:30 rotated9:40 rotated9:80 network:1 network:3 network:5 network:8 network:20`)))
	t := table{title: "Host or GPU", method: "A warm solve by CG with Jacobi in float64, without its set-up, in milliseconds."}
	for _, s := range systems {
		host := *b
		host.side = device.CPU
		onHost, hostErr := host.timeSolver(s, jacobiConfig(ksp.TypeCG))
		onGPU, gpuErr := b.timeSolver(s, jacobiConfig(ksp.TypeCG))
		A, autoErr := s.matrix(b.queue, mat.Config{})
		if err = errors.Join(err, hostErr, gpuErr, autoErr); autoErr != nil {
			continue
		}
		taken := onHost
		if A.Side() == device.GPU {
			taken = onGPU
		}
		t.add("system", s.Name, "rows", count(s.A.Rows), "nonzeros", count(len(s.A.Values)), "host", figure(1e3*onHost.Solve), "GPU", figure(1e3*onGPU.Solve),
			"auto takes", A.Type(), "over the faster", figure(taken.Solve/min(onHost.Solve, onGPU.Solve)))
		err = errors.Join(err, A.Close())
	}
	b.show(&t)
	return err
}
