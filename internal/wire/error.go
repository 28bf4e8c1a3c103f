package wire

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"syscall"
)

// An Error is the failure of one process, as all of them see it. [errors.Is] and [errors.As] find in it
// what they would in the original; on the other processes, a type has only its integer and string fields, and its cause.
type Error struct {
	Rank   int
	Node   errorNode
	Detail string // the original with its stack

	original error // on that process
}

// An errorNode is an error as it travels.
type errorNode struct {
	Text, Type string
	Errno      syscall.Errno     `json:",omitempty"`
	Numbers    map[string]int64  `json:",omitempty"`
	Strings    map[string]string `json:",omitempty"`
	Causes     []errorNode       `json:",omitempty"`
}

func describe(err error, rank int) *Error {
	if known, ok := err.(*Error); ok { //nolint:errorlint // one that has been wrapped has more to say
		return known
	}
	if _, ok := errors.AsType[*Error](err); ok {
		rank = Anyone // its text names the rank
	}
	return &Error{rank, nodeOf(err), fmt.Sprintf("%+v", err), err}
}

func nodeOf(err error) errorNode {
	n := errorNode{Text: err.Error(), Type: reflect.TypeOf(err).String(), Numbers: map[string]int64{}, Strings: map[string]string{}}
	for name, field := range fieldsOf(reflect.ValueOf(err)) {
		switch {
		case field.CanInt():
			n.Numbers[name] = field.Int()
		case field.CanUint():
			n.Numbers[name] = int64(field.Uint())
		case field.Kind() == reflect.String:
			n.Strings[name] = field.String()
		}
	}
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk that errors.As does
	case syscall.Errno:
		n.Errno = wrapper
	case *Error:
		n.Causes = []errorNode{wrapper.Node}
	case interface{ Unwrap() []error }:
		for _, cause := range wrapper.Unwrap() {
			n.Causes = append(n.Causes, nodeOf(cause))
		}
	default:
		if cause := errors.Unwrap(err); cause != nil {
			n.Causes = []errorNode{nodeOf(cause)}
		}
	}
	return n
}

// fieldsOf returns the exported fields of a pointer to a struct.
func fieldsOf(v reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	if v.Kind() == reflect.Pointer && v.Elem().Kind() == reflect.Struct {
		for field, value := range v.Elem().Fields() {
			if field.IsExported() {
				fields[field.Name] = value
			}
		}
	}
	return fields
}

func (e *Error) Error() string {
	if e.Rank == Anyone {
		return e.Node.Text
	}
	return fmt.Sprintf("rank %d: %s", e.Rank, e.Node.Text)
}

// Format gives the original's stack for %+v.
func (e *Error) Format(f fmt.State, verb rune) {
	if verb == 'v' && f.Flag('+') {
		fmt.Fprint(f, strings.TrimSuffix(e.Error(), e.Node.Text), e.Detail)
	} else {
		fmt.Fprint(f, e.Error())
	}
}

func (e *Error) Unwrap() error {
	if e.original != nil {
		return e.original
	}
	return &e.Node
}

func (n *errorNode) Error() string { return n.Text }

func (n *errorNode) Unwrap() (causes []error) {
	for k := range n.Causes {
		causes = append(causes, &n.Causes[k])
	}
	return causes
}

// Is knows a sentinel by its type and its text.
func (n *errorNode) Is(target error) bool {
	return n.Text == target.Error() && n.Type == reflect.TypeOf(target).String() || n.Errno != 0 && n.Errno.Is(target)
}

// As makes the original's type again.
func (n *errorNode) As(target any) bool {
	slot := reflect.ValueOf(target).Elem()
	if slot.Type().String() != n.Type || slot.Kind() != reflect.Pointer {
		return false
	}
	slot.Set(reflect.New(slot.Type().Elem()))
	for name, field := range fieldsOf(slot) {
		switch {
		case field.CanInt():
			field.SetInt(n.Numbers[name])
		case field.CanUint():
			field.SetUint(uint64(n.Numbers[name]))
		case field.Kind() == reflect.String:
			field.SetString(n.Strings[name])
		case field.Type() == reflect.TypeFor[error]() && len(n.Causes) > 0:
			field.Set(reflect.ValueOf(&n.Causes[0]))
		}
	}
	return true
}
