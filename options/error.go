package options

import (
	stderrors "errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/pkg/errors"
)

// The kinds of [Error], for [errors.Is].
var (
	// ErrUnknown is a name that nobody has declared.
	ErrUnknown = stderrors.New("unknown option")
	// ErrValue is a value that its option does not accept.
	ErrValue = stderrors.New("bad option value")
	// ErrUnsupported is a value that asks for a feature of PETSc that Tandem lacks. It is the standard library's.
	ErrUnsupported = stderrors.ErrUnsupported
	// ErrSyntax is text that cannot be read as options.
	ErrSyntax = stderrors.New("malformed options")
	// ErrFile is an options file that cannot be opened or read.
	ErrFile = stderrors.New("unreadable options file")
	// ErrLimit is input that is too large or too deeply nested, such as a file that includes itself.
	ErrLimit = stderrors.New("options beyond a limit")
)

// Error is a fault in the options. Every error that this package finds in them is, or joins several of, this type.
type Error struct {
	Name   string // the option's full name, without the dash; empty if the fault lies in no one option
	Value  string // the value that it was given
	Origin Origin // where
	Kind   error  // ErrUnknown, ErrValue, ErrUnsupported, ErrSyntax, ErrFile or ErrLimit
	Cause  error  // what is wrong and, where known, how to mend it
}

// Error reads like a compiler's message: the place, the option, the cause.
func (e *Error) Error() string {
	var parts []string
	if e.Origin.Source != NotSet {
		parts = append(parts, e.Origin.String())
	}
	if e.Name != "" {
		parts = append(parts, spell(e.Name, e.Value))
	}
	return strings.Join(append(parts, fmt.Sprint(e.Cause)), ": ")
}

// Unwrap returns the kind and the cause.
func (e *Error) Unwrap() []error { return []error{e.Kind, e.Cause} }

// Source is a way in which an option gets its value.
type Source int

// The sources of a value.
const (
	NotSet          Source = iota
	FromDefault            // DB.SetDefault
	FromEnvironment        // TANDEM_OPTIONS
	FromArgument           // an argument of Parse
	FromFile               // an options file
	FromString             // the text given to ParseString
	FromCode               // DB.Set
)

// Origin is the place where an option was set.
type Origin struct {
	Source   Source
	File     string // the path, for FromFile
	Position int    // the number of the line or the argument, from 1
}

// String returns the place as a message shows it, such as "solver.toml:3" or "argument 2".
func (o Origin) String() string {
	switch o.Source {
	case FromDefault:
		return "default in code"
	case FromEnvironment:
		return environmentVariable
	case FromArgument:
		return fmt.Sprintf("argument %d", o.Position)
	case FromFile:
		return fmt.Sprintf("%s:%d", o.File, o.Position)
	case FromString:
		return fmt.Sprintf("options string, line %d", o.Position)
	case FromCode:
		return "set in code"
	default:
		return "not set"
	}
}

// faultAt returns an error at a place that belongs to no one option.
func faultAt(origin Origin, kind error, format string, args ...any) error {
	return errors.WithStack(&Error{Origin: origin, Kind: kind, Cause: fmt.Errorf(format, args...)})
}

// join returns nil, or the errors as one that carries a stack.
func join(errs []error) error { return errors.WithStack(stderrors.Join(errs...)) }

// spell writes an option as a line of an options file.
func spell(name, value string) string {
	switch {
	case value == "":
		return "-" + name
	case !isName(value) && !strings.ContainsAny(value, `#"'`+typographicDashes) && !strings.ContainsFunc(value, unicode.IsSpace):
		return "-" + name + " " + value
	case strings.Contains(value, `"`) && !strings.Contains(value, "'"):
		return "-" + name + " '" + value + "'"
	default:
		return "-" + name + ` "` + strings.ReplaceAll(value, `"`, `"'"'"`) + `"`
	}
}
