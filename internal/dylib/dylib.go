// Package dylib loads shared libraries and calls their functions, without cgo.
package dylib

import (
	"fmt"
	"unsafe"
)

// A Library is a loaded shared library. It stays loaded until the process ends, and serves one
// goroutine at a time.
type Library struct {
	Path    string
	handle  uintptr
	symbols map[string]uintptr
}

// Open loads the library at path, or finds it as the system's loader does.
func Open(path string) (*Library, error) { return load(path, false) }

// OpenGlobal is [Open] for a library whose plug-ins look for its symbols.
func OpenGlobal(path string) (*Library, error) { return load(path, true) }

func load(path string, global bool) (*Library, error) {
	handle, err := open(path, global)
	if err != nil {
		return nil, err
	}
	return &Library{path, handle, map[string]uintptr{}}, nil
}

// Close lets go of the library. The last to do so unloads it, which runs what it has registered for the exit.
func (l *Library) Close() { unload(l.handle) }

// Symbol returns the address of a function, or 0 if the library lacks it.
func (l *Library) Symbol(name string) uintptr {
	address, ok := l.symbols[name]
	if !ok {
		address = lookUp(l.handle, name)
		l.symbols[name] = address
	}
	return address
}

// Call calls a function whose arguments and result are integers or pointers. A pointer to Go's
// memory must be converted in the argument list itself, which keeps it alive and in place.
//
//go:uintptrescapes
func (l *Library) Call(function string, args ...uintptr) (uintptr, error) {
	return l.Invoke(function, args)
}

// Invoke is Call without allocation, for a caller that keeps what args point to alive and on the heap.
func (l *Library) Invoke(function string, args []uintptr) (uintptr, error) {
	address := l.Symbol(function)
	if address == 0 {
		return 0, fmt.Errorf("%s has no function %s", l.Path, function)
	}
	return call(address, args), nil
}

// InvokeWithReal is Invoke for a function that also takes one floating-point number by value, anywhere
// in its list. If that is complex, its imaginary part is zero.
func (l *Library) InvokeWithReal(function string, x float64, args [9]uintptr) (uintptr, error) {
	address := l.Symbol(function)
	if address == 0 {
		return 0, fmt.Errorf("%s has no function %s", l.Path, function)
	}
	return callWithReal(address, x, args), nil
}

// Bytes views memory that a library owns.
func Bytes(address uintptr, size int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// GoString copies a C string.
func GoString(address uintptr) string {
	size := 0
	for address != 0 && Bytes(address, size+1)[size] != 0 {
		size++
	}
	return string(Bytes(address, size))
}

// CString returns s as a C string.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }
