package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/matio"
)

func hasGPU() bool {
	q := device.New(device.Defaults())
	defer q.Close()
	return q.OpenGPU() == nil
}

func TestDefaultProblemTakesAGPUIfThereIsOne(t *testing.T) {
	want := "-mat_type csr\n"
	if hasGPU() {
		want = "-mat_type csrcusparse\n"
	}
	mustContain(t, tandem(t, statusOK, "solve").stdout, defaultProblem, "CONVERGED_RTOL", want)
}

func TestRealMatricesFromTOML(t *testing.T) {
	for name, method := range map[string]string{"bcsstk16": "cg", "rail_79841": "cg", "memplus": "bcgs", "young1c": "gmres"} {
		t.Run(name, func(t *testing.T) {
			matrix := conform.Corpus(t, "matrices/"+name+".mtx.gz")
			s, err := load[complex128](comm.Self(), request{file: matrix}, 1)
			conform.Must(t, err)
			onEachSide(t, func(t *testing.T, matType string) {
				solution := filepath.Join(t.TempDir(), "x.mtx")
				toml := file(t, "solver.toml", fmt.Sprintf("f = %q\no = %q\njson = true\n[ksp]\ntype = %q\nrtol = 1e-8\n[pc]\ntype = 'jacobi'\n", matrix, solution, method))
				r := tandem(t, statusOK, "solve", "-options_file", toml, "-mat_type", matType, "-device_strict").report()
				if !r.Converged || r.RelativeResidual > 1e-8 || r.MatType != matType || r.KSPType != method || r.PCType != "jacobi" {
					t.Errorf("%+v", r)
				}
				x, err := matio.ReadVector[complex128](solution)
				conform.Must(t, err)
				if residual := residualOf(s.System, x); !(residual <= 1.001e-8) {
					t.Errorf("the solution on file has a residual of %g", residual)
				}
			})
		})
	}
}

func TestEveryScalarType(t *testing.T) {
	matrix, rhs := file(t, "A.mtx", smallMatrix), file(t, "b.mtx", smallRHS)
	onEachSide(t, func(t *testing.T, matType string) {
		for _, scalar := range scalarTypes() {
			solution := filepath.Join(t.TempDir(), "x.mtx.gz")
			r := tandem(t, statusOK, "solve", "-f", matrix, "-rhs", rhs, "-o", solution, "-scalar_type", scalar, "-mat_type", matType, "-json").report()
			if r.ScalarType != scalar || r.Rows != 3 || r.Nonzeros != 7 || r.RelativeError != nil {
				t.Errorf("%+v", r)
			}
			mustHold[complex128](t, solution, 1, 2, 3)
		}
	})
}

func TestScalarTypeFollowsTheFile(t *testing.T) {
	for name, want := range map[string]string{
		"spd-real-int32-float32": "float32", "spd-real-int32-float64": "float64",
		"hpd-complex-int32-float32": "complex64", "hpd-complex-int32-float64": "complex128",
	} {
		if got := tandem(t, statusOK, "solve", "-json", "-f", conform.Corpus(t, "formats/petsc-binary/"+name)).report().ScalarType; got != want {
			t.Errorf("%s is solved in %s", name, got)
		}
	}
}

func TestComplexRightHandSideMakesTheSolveComplex(t *testing.T) {
	rhs, solution := file(t, "b.mtx", banner+"array complex general\n3 1\n0 2\n0 4\n0 10\n"), filepath.Join(t.TempDir(), "x.mtx")
	tandem(t, statusOK, "solve", "-f", file(t, "A.mtx", smallMatrix), "-rhs", rhs, "-o", solution)
	mustHold(t, solution, 1i, 2i, 3i)
}

func TestVectorsInTheMatrixFile(t *testing.T) {
	a, err := matio.ReadMatrix[float64](file(t, "A.mtx", smallMatrix))
	conform.Must(t, err)
	path, solution := filepath.Join(t.TempDir(), "system.petsc"), filepath.Join(t.TempDir(), "x.mtx")
	conform.Must(t, matio.WriteSystem(path, matio.System[float64]{A: a, B: []float64{4, 8, 20}, X0: []float64{2, 4, 6}}))

	tandem(t, statusOK, "solve", "-f", path, "-o", solution)
	mustHold(t, solution, 2.0, 4, 6)
	if r := tandem(t, statusOK, "solve", "-f", path, "-ksp_initial_guess_nonzero", "-json").report(); r.Iterations != 0 {
		t.Errorf("the file's guess is not used: %+v", r)
	}
	tandem(t, statusOK, "solve", "-f", path, "-o", solution, "-rhs", file(t, "b.mtx", smallRHS))
	mustHold(t, solution, 1.0, 2, 3)
}

func TestErrorIsShownForAManufacturedSolution(t *testing.T) {
	matrix := file(t, "A.mtx", smallMatrix)
	if r := tandem(t, statusOK, "solve", "-f", matrix, "-json").report(); r.RelativeError == nil || *r.RelativeError > 1e-8 {
		t.Errorf("%+v", r)
	}
	mustContain(t, tandem(t, statusNotSolved, "solve", "-f", matrix, "-ksp_max_it", "0").stdout, "‖x − x*‖/‖x*‖ = 1.00e+00")
}

func TestUnsolvedSystemLeavesAnIterateToGoOnFrom(t *testing.T) {
	onEachSide(t, func(t *testing.T, matType string) {
		iterate := filepath.Join(t.TempDir(), "x.petsc")
		args := []string{"solve", "-problem", "diffusion7:8", "-pc_type", "jacobi", "-mat_type", matType, "-json", "-o", iterate}
		first := tandem(t, statusNotSolved, append(args, "-ksp_max_it", "7")...).report()
		if first.Converged || first.Reason != "DIVERGED_ITS" || first.Iterations != 7 {
			t.Errorf("%+v", first)
		}
		again := tandem(t, statusNotSolved, append(args, "-ksp_max_it", "0", "-x0", iterate)...).report()
		if math.Abs(float64(again.RelativeResidual/first.RelativeResidual)-1) > 1e-10 {
			t.Errorf("the iterate on file has residual %g, want %g", again.RelativeResidual, first.RelativeResidual)
		}
	})
}

func TestPreOnlyIsNoErrorAndNotConverged(t *testing.T) {
	r := tandem(t, statusOK, "solve", "-f", file(t, "A.mtx", smallMatrix), "-rhs", file(t, "b.mtx", smallRHS), "-ksp_type", "preonly", "-pc_type", "jacobi", "-json").report()
	// x = (0.5, 1, 2.5) leaves (1, 3, 1).
	if r.Converged || math.Abs(float64(r.RelativeResidual)-math.Sqrt(11.0/120)) > 1e-12 {
		t.Errorf("%+v", r)
	}
}

// An canceller cancels a context once the monitor has printed.
type canceller func()

func (cancel canceller) Write(text []byte) (int, error) {
	cancel()
	return len(text), nil
}

func TestInterruptEndsTheSolve(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var stdout strings.Builder
	args := strings.Fields("solve -problem poisson7:8 -pc_type none -ksp_monitor -repeat 1000000 -json")
	if status := run(ctx, args, &stdout, canceller(cancel)); status != statusNotSolved {
		t.Errorf("the status is %d", status)
	}
	mustContain(t, stdout.String(), `"CANCELLED"`)
	mustContain(t, tandemIn(ctx, t, statusNotSolved, "solve", "-problem", "poisson7:40").stderr, "interrupted")
}

func TestJSONStandsAloneAndHasEveryField(t *testing.T) {
	o := tandem(t, statusOK, "solve", "-problem", "poisson7:4", "-json", "-ksp_monitor", "-ksp_view", "-ksp_converged_reason",
		"-log_view", "-info", "-options_view", "-options_left", "-mat_no_inode")
	mustContain(t, o.stderr, "KSP Residual norm", "KSP Object", "Linear solve converged", "KSPSolve", "Options that were set", "mat_no_inode")
	var fields map[string]json.RawMessage
	conform.Must(t, json.Unmarshal([]byte(o.stdout), &fields))
	for name := range strings.FieldsSeq(`converged reason iterations relative_residual rows nonzeros mat_type ksp_type pc_type
		scalar_type ranks max_local_rows load_seconds setup_seconds solve_seconds bytes_to_device bytes_to_host`) {
		if fields[name] == nil {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestJSONHoldsNoNaN(t *testing.T) {
	var text strings.Builder
	conform.Must(t, report{Residual: number(math.Inf(1)), RelativeResidual: number(math.NaN())}.write(&text, true))
	mustContain(t, text.String(), `"residual": null`, `"relative_residual": null`)
}

func TestRepeatStartsFromNothingAndCopiesNoVector(t *testing.T) {
	onEachSide(t, func(t *testing.T, matType string) {
		args := []string{"solve", "-problem", "diffusion7:30", "-ksp_type", "cg", "-mat_type", matType, "-json", "-ksp_converged_reason"}
		once, o := tandem(t, statusOK, args...).report(), tandem(t, statusOK, append(args, "-repeat", "3")...)
		r := o.report()
		if solves := strings.Count(o.stderr, fmt.Sprint("iterations ", once.Iterations)); solves != 3 || r.Residual != once.Residual {
			t.Errorf("%d solves like the first, ending with %+v", solves, r)
		}
		if copied := r.BytesToDevice + r.BytesToHost; copied >= int64(8*r.Rows) {
			t.Errorf("the solve copied %d bytes", copied)
		}
	})
}

func TestBadInput(t *testing.T) {
	matrix, folder := file(t, "A.mtx", smallMatrix), t.TempDir()
	short := file(t, "short.mtx", banner+"array real general\n2 1\n1\n2\n")
	nanVector := file(t, "nan.mtx", strings.Replace(smallRHS, "10", "nan", 1))
	nanMatrix := file(t, "nan.mtx", strings.Replace(smallMatrix, "2 2 4", "2 2 nan", 1))
	// What is wrong with the options is found before this file is missed.
	absent := filepath.Join(folder, "absent.mtx")
	for _, c := range []struct {
		want string
		args []string
	}{
		{"did you mean -ksp_rtol", []string{"-f", absent, "-ksp_rtoll", "1e-12"}},
		{"did you mean -repeat", []string{"-f", absent, "-repeats", "2"}},
		{"mat_type", []string{"-f", absent, "-mat_type", "crs", "-pc_type", "jacoby"}},
		{"device_block_size", []string{"-f", absent, "-device_block_size", "33"}},
		{"scalar_type", []string{"-f", absent, "-scalar_type", "int"}},
		{"repeat", []string{"-f", absent, "-repeat", "0"}},
		{"not both", []string{"-f", absent, "-problem", "poisson7:3"}},
		{".petsc", []string{"-f", absent, "-o", filepath.Join(folder, "x.txt")}},
		{"no folder", []string{"-f", absent, "-o", filepath.Join(folder, "none", "x.mtx")}},
		{"absent.mtx", []string{"-f", absent}},
		{"name of a file", []string{"-f", ""}},
		{"follows -f", []string{matrix}},
		{"would be lost", []string{"-f", matrix, "-o", matrix}},
		{"cube", []string{"-problem", "cube:3"}},
		{"A.mtx:3", []string{"-f", file(t, "A.mtx", banner+"coordinate real general\n1 1 1\n1 x 1\n")}},
		{"not square", []string{"-ksp_type", "cg", "-f", file(t, "A.mtx", banner+"coordinate real general\n2 3 1\n1 1 1\n")}},
		{"3 rows", []string{"-f", matrix, "-rhs", short}},
		{"3 columns", []string{"-f", matrix, "-x0", short}},
		{"entry (1, 1)", []string{"-f", nanMatrix}},
		{"entry (1, 1)", []string{"-f", nanMatrix, "-rhs", file(t, "b.mtx", smallRHS)}},
		{"not finite", []string{"-f", matrix, "-rhs", nanVector}},
		{"initial guess", []string{"-f", matrix, "-x0", nanVector}},
	} {
		o := tandem(t, statusBadInput, append(append([]string{"solve"}, c.args...), "-json")...)
		if mustContain(t, o.stderr, c.want); o.stdout != "" {
			t.Errorf("%q printed %s", c.args, o.stdout)
		}
	}
}

func TestMissingGPUIsFoundBeforeTheMatrixIsRead(t *testing.T) {
	truncated := file(t, "A.mtx", banner+"coordinate real general\n3 3 2\n1 1 1\n")
	tandem(t, statusBadInput, "solve", "-f", truncated)
	for _, option := range [][2]string{{"-mat_type", "csrcusparse"}, {"-vec_type", "cuda"}} {
		mustContain(t, tandem(t, statusEnvironment, "solve", "-f", truncated, option[0], option[1], "-device_select", "999").stderr, "GPU")
	}
}

func TestUnwritableResultIsTheEnvironmentsFault(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "out"))
	conform.Must(t, err)
	conform.Must(t, closed.Close())
	if status := run(t.Context(), []string{"solve", "-problem", "poisson7:2"}, closed, io.Discard); status != statusEnvironment {
		t.Errorf("the status is %d", status)
	}
}
