package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/log"
	"github.com/tandem-linalg/tandem/mat"
)

// A report is the outcome of `tandem solve`. docs/command.md explains the fields.
type report struct {
	System           string  `json:"system"`
	Converged        bool    `json:"converged"`
	Reason           string  `json:"reason"`
	Iterations       int     `json:"iterations"`
	Residual         number  `json:"residual"`
	RelativeResidual number  `json:"relative_residual"`
	RelativeError    *number `json:"relative_error,omitempty"`
	Rows             int     `json:"rows"`
	Nonzeros         int     `json:"nonzeros"`
	MatType          string  `json:"mat_type"`
	KSPType          string  `json:"ksp_type"`
	PCType           string  `json:"pc_type"`
	Choice           string  `json:"auto_choice,omitempty"`
	ScalarType       string  `json:"scalar_type"`
	Ranks            int     `json:"ranks"`
	MaxLocalRows     int     `json:"max_local_rows"`
	LoadSeconds      float64 `json:"load_seconds"`
	SetupSeconds     float64 `json:"setup_seconds"`
	SolveSeconds     float64 `json:"solve_seconds"`
	BytesToDevice    int64   `json:"bytes_to_device"`
	BytesToHost      int64   `json:"bytes_to_host"`

	history []float64
}

// A number is null in JSON unless it is finite.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if !num.IsFinite(float64(n)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// describe returns what is known of a solve before it runs.
func describe[T num.Number](name string, A *mat.Mat[T], nonzeros int) report {
	rows, _ := A.Layouts()
	return report{
		System: name, Rows: rows.Global(), Nonzeros: nonzeros, Ranks: rows.Comm().Size(), MaxLocalRows: slices.Max(rows.Counts()),
		MatType: A.Type(), ScalarType: num.KindOf[T]().String(),
	}
}

// record adds a solve's result, and the copies that it made.
func (r *report) record(result ksp.Result, copies log.Totals) {
	r.Converged, r.Reason, r.Iterations = result.Reason.Converged(), result.Reason.String(), result.Iterations
	r.Residual, r.RelativeResidual = number(result.Residual), number(result.RelativeResidual)
	r.Choice = result.Choice
	r.BytesToDevice, r.BytesToHost = copies.BytesToDevice, copies.BytesToHost
}

// solver returns the options that select what ran.
func (r report) solver() string {
	return cmp.Or(r.Choice, fmt.Sprintf("-ksp_type %s -pc_type %s", r.KSPType, r.PCType))
}

// seconds is what -repeat minimizes.
func (r report) seconds() float64 { return r.SetupSeconds + r.SolveSeconds }

func (r report) write(w io.Writer, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	outcome := "not converged"
	if r.Converged {
		outcome = "converged"
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "system\t%s: %d rows, %d nonzeros, %s\n", r.System, r.Rows, r.Nonzeros, r.ScalarType)
	if r.Ranks > 1 {
		fmt.Fprintf(table, "ranks\t%d, with at most %d rows each\n", r.Ranks, r.MaxLocalRows)
	}
	fmt.Fprintf(table, "solver\t%s -mat_type %s\n", r.solver(), r.MatType)
	fmt.Fprintf(table, "result\t%s (%s), iterations: %d\n", outcome, r.Reason, r.Iterations)
	fmt.Fprintf(table, "residual\t‖b − Ax‖/‖b‖ = %.2e\n", r.RelativeResidual)
	if r.RelativeError != nil {
		fmt.Fprintf(table, "error\t‖x − x*‖/‖x*‖ = %.2e, where b = Ax*\n", *r.RelativeError)
	}
	fmt.Fprintf(table, "time\tload %.1f ms, set-up %.1f ms, solve %.1f ms\n", 1e3*r.LoadSeconds, 1e3*r.SetupSeconds, 1e3*r.SolveSeconds)
	if r.BytesToDevice+r.BytesToHost > 0 {
		fmt.Fprintf(table, "copies\t%d bytes to the GPU and %d back, during the solve\n", r.BytesToDevice, r.BytesToHost)
	}
	return table.Flush()
}
