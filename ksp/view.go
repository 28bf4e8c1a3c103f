package ksp

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
)

// output is where the solver prints. Of several processes, the first does that for all.
func (s *Solver[T]) output() io.Writer {
	if s.outer != nil && s.queue.Comm().Rank() != 0 || s.comm().Rank() != 0 {
		return io.Discard
	}
	return cmp.Or[io.Writer](s.config.Output, os.Stdout)
}

// label returns the solver's prefix and a space, or nothing.
func (s *Solver[T]) label() string {
	if s.config.Prefix == "" {
		return ""
	}
	return s.config.Prefix + " "
}

// observe adds a residual norm to the history. It never ends a run.
func (s *Solver[T]) observe(norm float64) Reason {
	if s.config.Monitor {
		fmt.Fprintf(s.output(), "%3d %sKSP Residual norm %.12e\n", len(s.history), s.label(), norm)
	}
	if s.config.Observer != nil {
		s.config.Observer(len(s.history), norm)
	}
	s.history = append(s.history, norm)
	return 0
}

func (s *Solver[T]) report(result Result) error {
	if s.config.ShowReason {
		outcome := "did not converge"
		if result.Reason.Converged() {
			outcome = "converged"
		}
		fmt.Fprintf(s.output(), "Linear %ssolve %s due to %v iterations %d, relative residual %.3e%s\n",
			s.label(), outcome, result.Reason, result.Iterations, result.RelativeResidual, result.otherNorm())
	}
	if s.config.View {
		fmt.Fprint(s.output(), s)
	}
	if result.Reason == PreconditionerFailed || result.Reason == Cancelled {
		return nil
	}
	return s.showSpectrum()
}

// String describes the solver, as -ksp_view prints it.
func (s *Solver[T]) String() string {
	c, method, guess := s.config, s.config.Type, "zero"
	if s.runner != nil {
		if details, ok := s.runner.method.(fmt.Stringer); ok {
			method += ", " + details.String()
		}
	}
	if c.NonzeroGuess {
		guess = "x"
	}
	if s.plan.left {
		method += ", preconditioned on the left"
	} else if s.plan.sided {
		method += ", preconditioned on the right"
	}
	matrix := s.matrix.String()
	if P := s.pc.Matrix(); P != s.pc.Operator() {
		matrix += "\nthe preconditioner's is " + P.String()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "KSP %sObject\n", s.label())
	for _, line := range [...][2]string{
		{"method", method},
		{"converged", s.plan.norm.test(c.RTol, c.ATol)},
		{"gives up", fmt.Sprintf("after %d iterations, or growth by %g", c.MaxIterations, c.DivTol)},
		{"starts from", guess + c.Guess.describe()},
		{"preconditioner", s.pc.String()},
		{"matrix", matrix},
		{"auto chose", s.auto.String()},
	} {
		if line[1] == "" {
			continue
		}
		fmt.Fprintf(&text, "  %-16s%s\n", line[0], strings.ReplaceAll(line[1], "\n", "\n    "))
	}
	return text.String()
}
