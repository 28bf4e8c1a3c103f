package fuse

import (
	"strings"
	"testing"
)

// An event is the only text in an operation, and a constant the only other thing that a user spells.
func TestNoTextOfAUserReachesAKernel(t *testing.T) {
	source := func(event string, constant complex128) string {
		var pass Pass
		var kernel Kernel
		span := Span{Buffer: &Buffer{Address: 0x1000}, Size: 80}
		op := &Op{Code: Combine, Event: event, N: 20, Dst: span, X: span, A: &Expr{Value: constant}}
		pass.Add(op, op.AppendUses(nil), nil)
		kernel.Write([]*Pass{&pass})
		return kernel.Source()
	}
	if plain := source("VecScale", 2); !strings.Contains(plain, KernelName) || plain != source("}; marker", 123.456) {
		t.Error("the source depends on the event or on the constant")
	}
}
