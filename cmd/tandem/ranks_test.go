package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/matio"
)

// onThreeRanks returns what the first rank prints. All must end with that status, and the others print nothing.
func onThreeRanks(t *testing.T, status int, args ...string) (first outcome) {
	conform.OnThreads(t, 3, false, func(t *testing.T, c comm.Comm) {
		var stdout, stderr strings.Builder
		if got := runOn(t.Context(), c, args, &stdout, &stderr); got != status || c.Rank() > 0 && stdout.Len()+stderr.Len() > 0 {
			t.Errorf("tandem %q ended with %d, want %d\n%s%s", args, got, status, &stdout, &stderr)
		}
		if c.Rank() == 0 {
			first.stdout, first.stderr = stdout.String(), stderr.String()
		}
	})
	first.T = t
	return first
}

func TestRanksWriteOneSolution(t *testing.T) {
	solution := filepath.Join(t.TempDir(), "x.mtx")
	args := []string{"solve", "-problem", "shuffled7:10", "-ksp_type", "cg", "-pc_type", "jacobi", "-ksp_rtol", "1e-12", "-mat_type", "csr", "-o", solution, "-json"}
	alone := tandem(t, statusOK, args...).report()
	want := conform.Widen(conform.Get(matio.ReadVector[float64](solution))(t))
	for _, more := range []string{"-ksp_monitor", "-repartition"} {
		o := onThreeRanks(t, statusOK, append(args, more, "-log_view")...)
		if r := o.report(); r.Ranks != 3 || r.Nonzeros != alone.Nonzeros || r.MaxLocalRows > 400 {
			t.Errorf("%s: %+v", more, r)
		}
		conform.Near(t, more, conform.Get(matio.ReadVector[float64](solution))(t), want, 1e6)
		mustContain(t, o.stderr, "essages", "mbalance")
	}
	if r := onThreeRanks(t, statusOK, "solve", "-f", file(t, "A.mtx", smallMatrix), "-json").report(); *r.RelativeError > 1e-8 {
		t.Errorf("the error is %v", *r.RelativeError)
	}
}

func TestRanksFailTogether(t *testing.T) {
	nan := file(t, "A.mtx", strings.Replace(smallMatrix, "3 3 4", "3 3 nan", 1))
	mustContain(t, onThreeRanks(t, statusBadInput, "solve", "-f", nan).stderr, "entry (2, 2)")
	mustContain(t, onThreeRanks(t, statusBadInput, "solve", "-o", filepath.Join(t.TempDir(), "none", "x.mtx")).stderr, "no folder")
	mustContain(t, onThreeRanks(t, statusNotSolved, "solve", "-problem", "poisson7:8", "-ksp_type", "cg", "-pc_type", "none", "-ksp_max_it", "2").stdout, "not converged")
}

func TestLauncherWithoutItsLibrary(t *testing.T) {
	t.Setenv("PMI_SIZE", "2")
	t.Setenv("TANDEM_MPI_LIBRARY", "libabsent.so")
	mustContain(t, tandem(t, statusEnvironment, "solve").stderr, "libabsent.so")
}
