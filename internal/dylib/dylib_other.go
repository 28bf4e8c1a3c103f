//go:build !((linux || darwin) && (amd64 || arm64))

package dylib

import "errors"

func open(string, bool) (uintptr, error) { return 0, errors.ErrUnsupported }

func unload(uintptr) {}

func lookUp(uintptr, string) uintptr { return 0 }

func call(uintptr, []uintptr) uintptr { return 0 }

func callWithReal(uintptr, float64, [9]uintptr) uintptr { return 0 }
