//go:build (linux || darwin) && (amd64 || arm64)

package dylib

import "github.com/ebitengine/purego"

func open(path string, global bool) (uintptr, error) {
	if global {
		return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	}
	return purego.Dlopen(path, purego.RTLD_LAZY)
}

func unload(handle uintptr) { _ = purego.Dlclose(handle) } // it fails only for a bad handle

func lookUp(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name)
	return address
}

func call(address uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(address, args...)
	return result
}

func callWithReal(address uintptr, x float64, a [9]uintptr) uintptr {
	var function func(re, im float64, a, b, c, d, e, f, g, h, i uintptr) uintptr
	purego.RegisterFunc(&function, address)
	return function(x, 0, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8])
}
