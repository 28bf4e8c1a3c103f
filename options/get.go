package options

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Declaration describes an option, as its getter declared it.
type Declaration struct {
	Name      string   // the full name, without the dash
	Prefix    string   // the part of Name that came from the view
	Group     string   // the first word after the prefix, such as "ksp"
	Type      string   // "string", "int", "float", "list", "ints", "bool", "choice" or "optional"
	Default   string   // the getter's default, as a user would write it
	Help      string   // what the option does
	Choices   []string // the values of a choice
	Range     string   // the bounds of a number, such as "1 to 64" or "at least 0"; empty if it has none
	AppliesTo string   // what the option configures, if it was declared through DB.When
}

type declaration struct {
	Declaration
	sequence int // declarations are listed in the order in which they were made
}

// hidden reports whether only Has has named the option, so that there is no help for it.
func (d *declaration) hidden() bool { return d.Type == "" }

// String declares an option whose value is any text, and returns the value.
func (db *DB) String(name, def, help string) string {
	d := Declaration{Name: name, Type: "string", Default: def, Help: help}
	return get(db, d, def, func(text string) (string, error) { return text, nil })
}

// Bool declares a flag and returns its value. A bare flag is true, and so are true, yes, on and 1;
// false, no, off and 0 are false.
func (db *DB) Bool(name string, def bool, help string) bool {
	return get(db, Declaration{Name: name, Type: "bool", Default: strconv.FormatBool(def), Help: help}, def, parseBool)
}

// Int declares an integer option and returns its value. A whole number may have an exponent, as in 1e4.
func (db *DB) Int(name string, def int, help string) int {
	return db.IntIn(name, def, math.MinInt, math.MaxInt, help)
}

// IntIn is [DB.Int] for a value with lo ≤ value ≤ hi. Use [math.MaxInt] for no upper bound.
func (db *DB) IntIn(name string, def, lo, hi int, help string) int {
	d := Declaration{Name: name, Type: "int", Help: help, Range: describeRange(lo, hi, math.MinInt, math.MaxInt)}
	return getNumber(db, d, def, lo, hi, parseInt)
}

// Float declares a real option and returns its value, which is never NaN. Fortran's 1d-8 reads as 1e-8.
func (db *DB) Float(name string, def float64, help string) float64 {
	return db.FloatIn(name, def, math.Inf(-1), math.Inf(1), help)
}

// FloatIn is [DB.Float] for a value with lo ≤ value ≤ hi. For no upper bound use +Inf or, to refuse infinity
// itself, [math.MaxFloat64].
func (db *DB) FloatIn(name string, def, lo, hi float64, help string) float64 {
	d := Declaration{Name: name, Type: "float", Help: help, Range: describeRange(lo, hi, -math.MaxFloat64, math.MaxFloat64)}
	return getNumber(db, d, def, lo, hi, parseFloat)
}

// Floats declares an option whose value is len(values) numbers with commas between them. values
// holds the default, and receives the numbers. As a bare flag the option keeps the default.
func (db *DB) Floats(name string, values []float64, help string) {
	def := strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ",")
	copy(values, get(db, Declaration{Name: name, Type: "list", Default: def, Help: help}, values, func(text string) (list []float64, err error) {
		fields := strings.Split(cmp.Or(text, def), ",")
		if len(fields) != len(values) {
			return nil, fmt.Errorf("needs %d numbers with commas between them", len(values))
		}
		list = make([]float64, len(fields))
		for k := 0; k < len(list) && err == nil; k++ {
			list[k], err = parseFloat(strings.TrimSpace(fields[k]))
		}
		return list, err
	}))
}

// Ints declares an option whose value is any number of integers from lo to hi, with commas between them. It
// returns nil if the option is not set.
func (db *DB) Ints(name string, lo, hi int, help string) []int {
	d := Declaration{Name: name, Type: "ints", Help: help, Range: describeRange(lo, hi, math.MinInt, math.MaxInt)}
	return get(db, d, nil, func(text string) (list []int, err error) {
		for field := range strings.SplitSeq(text, ",") {
			n, err := parseInt(strings.TrimSpace(field))
			if err != nil || n < lo || n > hi {
				return nil, fmt.Errorf("needs whole numbers from %d to %d, with commas between them", lo, hi)
			}
			list = append(list, n)
		}
		return list, nil
	})
}

// Choice declares an option whose value is one of choices, in any letter case, and returns it as choices spells it.
// The default need not be one of them.
func (db *DB) Choice(name, def, help string, choices ...string) string {
	d := Declaration{Name: name, Type: "choice", Default: def, Help: help, Choices: slices.Clone(choices)}
	return get(db, d, def, func(text string) (string, error) { return parseChoice(text, choices) })
}

// Optional declares a flag that may carry a value, such as -log_view [viewer]. The value of a bare flag is empty.
// The words true, yes and on stand for the bare flag, and false, no and off for its absence, so that TOML can
// give it and a later source can take it back.
func (db *DB) Optional(name, help string) (value string, set bool) {
	d := Declaration{Name: name, Type: "optional", Help: help}
	value = get(db, d, "", func(text string) (string, error) {
		var isSwitch bool
		if set, isSwitch = parseSwitch(text); isSwitch {
			return "", nil
		}
		set = true
		return text, nil
	})
	return value, set
}

// Has reports whether any source has set the option. The name then counts as declared, but has no help.
func (db *DB) Has(name string) bool {
	return get(db, Declaration{Name: name}, false, func(string) (bool, error) { return true, nil })
}

// get declares an option and returns its parsed value, or def if it has none that is usable.
func get[T any](db *DB, d Declaration, def T, parse func(string) (T, error)) T {
	result := def
	db.locked(func(s *store) {
		set := db.find(s, d.Name)
		d.Name, d.Prefix, d.AppliesTo = db.fullName(d.Name), db.prefix, db.appliesTo
		s.declare(d)
		if set == nil {
			return
		}
		if db.inactive {
			s.warnNoEffect(set, "it applies to "+db.appliesTo)
			return
		}
		// Asking whether an option is set must not silence the warning of a getter to which it does not apply.
		set.used = set.used || d.Type != ""
		set.seen = true
		value, err := parse(set.value)
		if set.bare && d.needsValue() {
			err = errors.New("needs a value")
		}
		if err != nil {
			set.err = set.reject(ErrValue, err)
			return
		}
		result = value
	})
	return result
}

func getNumber[T int | float64](db *DB, d Declaration, def, lo, hi T, parse func(string) (T, error)) T {
	d.Default = fmt.Sprint(def)
	return get(db, d, def, func(text string) (T, error) {
		// PETSc's words for a number.
		switch strings.TrimPrefix(key(text), "petsc_") {
		case "default", "decide", "determine", "current":
			return def, nil
		case "unlimited":
			return hi, nil
		}
		x, err := parse(text)
		switch {
		case err != nil:
			return def, err
		case x < lo:
			return def, fmt.Errorf("must be at least %v", lo)
		case x > hi:
			return def, fmt.Errorf("must be at most %v", hi)
		}
		return x, nil
	})
}

func (d Declaration) needsValue() bool {
	return d.Type != "" && d.Type != "bool" && d.Type != "optional" && d.Type != "list"
}

// declare keeps the first declaration of a name that has help.
func (s *store) declare(d Declaration) {
	d.Group, _, _ = strings.Cut(d.Name[len(d.Prefix):], "_")
	switch old := s.declared[key(d.Name)]; {
	case old == nil:
		s.declared[key(d.Name)] = &declaration{d, len(s.declared)}
	case old.hidden():
		old.Declaration = d
	}
}

// describeRange puts bounds into words, leaving out those that are no tighter than the type's own.
func describeRange[T int | float64](lo, hi, least, greatest T) string {
	switch {
	case lo > least && hi < greatest:
		return fmt.Sprintf("%v to %v", lo, hi)
	case lo > least:
		return fmt.Sprintf("at least %v", lo)
	case hi < greatest:
		return fmt.Sprintf("at most %v", hi)
	default:
		return ""
	}
}
