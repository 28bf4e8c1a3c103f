package main

import (
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem-linalg/tandem/internal/conform"
)

func TestVersion(t *testing.T) {
	mustContain(t, tandem(t, statusOK, "-version").stdout, "tandem ", ", go1.")
}

func TestInfo(t *testing.T) {
	mustContain(t, tandem(t, statusOK, "info", "-f", file(t, "A.mtx", smallMatrix)).stdout, "3 × 3, 7 nonzeros", "2 to 3, 2.3 on average", "1 below the diagonal, 1 above",
		"3 positive, 0 negative, 0 zero", "3 rows strictly, 0 weakly, 0 not", " symmetric\n", "-pc_type cholesky", "│⠻⠆│")
	for text, want := range map[string]string{
		"real general\n2 3 2\n1 1 -1\n1 3 1\n":             "0 positive, 1 negative, 1 zero",
		"complex symmetric\n2 2 2\n1 1 1 0\n2 1 0 1\n":     "complex symmetric",
		"real general\n2 2 2\n1 2 1\n2 1 1.00000000000001": "symmetric up to rounding",
		"real general\n1 1 1\n1 1 nan\n":                   "NaN",
		"real general\n0 0 0\n":                            "0 × 0",
	} {
		mustContain(t, tandem(t, statusOK, "info", "-f", file(t, "A.mtx", banner+"coordinate "+text)).stdout, want)
	}
}

func TestTuneWritesOptionsThatSolve(t *testing.T) {
	for _, budget := range []string{"0", "2"} {
		path := filepath.Join(t.TempDir(), "solver.toml")
		standings := tandem(t, statusOK, "tune", "-problem", "convection7:10", "-mat_type", "csr", "-budget", budget, "-o", path).stdout
		again := tandem(t, statusOK, "solve", "-problem", "convection7:10", "-options_file", path, "-json").report()
		for line := range strings.Lines(standings) {
			if strings.Contains(line, "written to") && !strings.Contains(line, again.solver()) {
				t.Errorf("the file selects %s, and the winner is %s", again.solver(), line)
			}
		}
		if mustContain(t, standings, "the default", "written to"); !again.Converged || again.Choice != "" || again.MatType != "csr" {
			t.Errorf("%+v", again)
		}
	}
	path := filepath.Join(t.TempDir(), "solver.toml")
	tandem(t, statusNotSolved, "tune", "-problem", "poisson7:4", "-ksp_rtol", "1e-30", "-mat_type", "csr", "-budget", "1", "-o", path)
	tandem(t, statusBadInput, "tune", "-ksp_type", "cg", "-o", path)
	tandem(t, statusBadInput, "tune", "-o", "solver.txt")
	tandem(t, statusBadInput, "tune")
	if _, err := os.Stat(path); err == nil {
		t.Error("a file was written without a winner")
	}
}

func TestPlot(t *testing.T) {
	stem := filepath.Join(t.TempDir(), "history")
	tandem(t, statusNotSolved, "solve", "-problem", "poisson7:8", "-ksp_type", "cg", "-pc_type", "none", "-ksp_max_it", "5", "-plot", stem+".svg")
	mustContain(t, string(conform.Get(os.ReadFile(stem+".svg"))(t)), "<svg", "poisson7:8: cg with none, DIVERGED_ITS")
	tandem(t, statusOK, "solve", "-f", file(t, "A.mtx", smallMatrix), "-rhs", file(t, "b", "0\n0\n0\n"), "-plot", stem+".png")
	picture := conform.Get(os.Open(stem + ".png"))(t)
	defer picture.Close()
	conform.Get(png.Decode(picture))(t)
	tandem(t, statusBadInput, "solve", "-plot", stem+".gif")
}

func TestProgressShowsOnlyLongWorkOnATerminal(t *testing.T) {
	if pipe := conform.Get(os.Create(filepath.Join(t.TempDir(), "log")))(t); startProgress(pipe) != nil {
		t.Error("progress would go to a file")
	}
	for _, duration := range []time.Duration{patience / 2, 2 * patience} {
		synctest.Test(t, func(t *testing.T) {
			var screen strings.Builder
			p := progressOn(&screen)
			observe := p.observer(1e-8)
			observe(0, 10)
			time.Sleep(redrawal)
			observe(7, 1e-3)
			time.Sleep(duration)
			p.stop()
			if text := screen.String(); duration < patience && text != "" {
				t.Errorf("short work shows %q", text)
			} else if duration > patience {
				mustContain(t, text, "iteration 7, residual 1.0e-04", "49%")
			}
		})
	}
}
