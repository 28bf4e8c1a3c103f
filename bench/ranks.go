package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/pc"
)

// A launch is what `tandem solve` has measured under MPI.
type launch struct {
	measurement
	resident int // the most bytes of any process, or 0 if the system does not say
}

// launcher returns the words that start a program under MPI, less the number of ranks, or nil.
func (b *bench) launcher() []string {
	words := strings.Fields(os.Getenv("TANDEM_MPIEXEC"))
	if _, err := exec.LookPath("tandem"); err != nil || len(words) == 0 {
		b.say("MPI is skipped: it needs tandem on the PATH, and TANDEM_MPIEXEC as in 'mpiexec --bind-to none'")
		return nil
	}
	return words
}

// launch solves on that many ranks of one thread each.
func (b *bench) launch(launcher []string, ranks, repeats int, name, preconditioner string) (l launch, err error) {
	input := []string{"-problem", name}
	if isMeshed(name) {
		input = []string{"-f", b.fileOf(name)}
	}
	args := slices.Concat(launcher[1:], []string{"-n", strconv.Itoa(ranks), "tandem", "solve", "-json", "-device_threads", "1",
		"-repeat", strconv.Itoa(repeats), "-mat_type", b.storage().Type, "-ksp_type", ksp.TypeCG, "-pc_type", preconditioner}, input)
	debug.FreeOSMemory()
	resetPeak() // a child starts from its parent's
	command := exec.Command(launcher[0], args...)
	command.Stderr = b.progress
	text, err := command.Output()
	var report struct {
		Iterations int
		Setup      float64 `json:"setup_seconds"`
		Solve      float64 `json:"solve_seconds"`
	}
	if err := cmp.Or(err, json.Unmarshal(text, &report)); err != nil {
		return l, fmt.Errorf("%s on %d ranks: %w", name, ranks, err)
	}
	l = launch{measurement{Setup: report.Setup, Solve: report.Solve, Iterations: report.Iterations}, largestResident(command.ProcessState)}
	b.say("%s, %s, %d ranks: %s", name, preconditioner, ranks, l.phases())
	return l, nil
}

func ranksTable(b *bench) error {
	launcher, ranks := b.launcher(), b.queue.Threads()
	if launcher == nil {
		return nil
	}
	systems, err := b.load(b.names([]string{"diffusion7:32", "diffusion7:80", "diffusion27:64", "elasticity:32", "triangles:400"}, nil))
	t := table{title: fmt.Sprintf("%d ranks beside PETSc", ranks), method: "CG in float64, from zero, to a relative residual of 1e-8. " +
		"Best of up to three runs, in milliseconds, as set-up + solve (iterations)."}
	for _, s := range systems {
		ours, oursErr := b.launch(launcher, ranks, runs, s.Name, pc.TypeJacobi)
		_, petsc, petscErr := b.runPeer([]peerJob{{s, "-ksp_type cg -pc_type jacobi"}})
		multigrid, multigridErr := b.launch(launcher, ranks, runs, s.Name, pc.TypeGAMG)
		their, hypreErr := b.runRival(s, ksp.Config{Type: ksp.TypeCG}, hypre())
		err = errors.Join(err, oursErr, petscErr, multigridErr, hypreErr)
		t.add("system", s.Name, "jacobi", ours.phases(), "PETSc", petsc[0].phases(), "speed-up", figure(petsc[0].total()/ours.total()),
			"gamg", multigrid.phases(), "hypre", their.phases(), "speed-up over hypre", figure(their.total()/multigrid.total()))
	}
	b.show(&t)
	return err
}

// scalingTable takes each system on more and more ranks, and then with more rows for more ranks.
func scalingTable(b *bench) (err error) {
	launcher := b.launcher()
	if launcher == nil {
		return nil
	}
	var counts []int
	for ranks := 1; ranks <= b.queue.Threads(); ranks *= 2 {
		counts = append(counts, ranks)
	}
	for _, name := range b.names([]string{"diffusion7:100"}, []string{"diffusion7:100"}) {
		kind, size, _ := strings.Cut(name, ":")
		n, _ := strconv.ParseFloat(size, 64) // tandem refuses a bad one
		for _, weak := range []bool{false, true} {
			t := table{title: "Strong scaling", method: "CG in float64, from zero, to a relative residual of 1e-8, with one thread for each rank. " +
				"One run, in milliseconds, as set-up + solve (iterations). Memory is the peak of the largest rank, in MB."}
			for _, ranks := range counts {
				problem := name
				if weak { // the same rows for each rank as on four
					t.title, problem = "Weak scaling", fmt.Sprintf("%s:%.0f", kind, n*math.Cbrt(float64(ranks)/4))
				}
				jacobi, jacobiErr := b.launch(launcher, ranks, 1, problem, pc.TypeJacobi)
				multigrid, multigridErr := b.launch(launcher, ranks, 1, problem, pc.TypeGAMG)
				err = errors.Join(err, jacobiErr, multigridErr)
				t.add("ranks", count(ranks), "system", problem, "jacobi", jacobi.phases(), "µs an iteration", figure(1e6*jacobi.Solve/float64(jacobi.Iterations)),
					"its memory", count(jacobi.resident/1e6), "gamg", multigrid.phases(), "memory", count(multigrid.resident/1e6))
			}
			b.show(&t)
		}
	}
	return err
}
