//go:build !linux

package wire

func affinity() string { return "all cores" }
