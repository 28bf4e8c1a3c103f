// Package table finds the constructor that a type string names.
package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/options"
)

// ErrUnknown means that no entry has the name.
var ErrUnknown = errors.New("unknown type")

// An Entry is one type. Aliases are other names for it, such as PETSc's.
type Entry[V any] struct {
	Name    string
	Aliases []string
	Value   V
}

// A Table lists the types of one kind of object.
type Table[V any] []Entry[V]

// Add appends a type. It panics if the name is taken.
func (t *Table[V]) Add(name string, value V) {
	if _, err := t.Find(name); err == nil || name == "" {
		panic(fmt.Sprintf("Register: the name %q is empty or taken", name))
	}
	*t = append(*t, Entry[V]{Name: name, Value: value})
}

// Find returns the entry with that name or alias, in any letter case.
func (t Table[V]) Find(name string) (Entry[V], error) {
	matches := func(candidate string) bool { return strings.EqualFold(candidate, name) }
	for _, entry := range t {
		if matches(entry.Name) || slices.ContainsFunc(entry.Aliases, matches) {
			return entry, nil
		}
	}
	return Entry[V]{}, fault.Errorf("%w %q: the types are %s", ErrUnknown, name, strings.Join(t.Names(), ", "))
}

// Names lists the types, without their aliases.
func (t Table[V]) Names() (names []string) {
	for _, entry := range t {
		names = append(names, entry.Name)
	}
	return names
}

// A Lack is a type of PETSc's that Tandem does not have. Feature says what it is, and perhaps what to use.
type Lack struct{ Name, Feature string }

// Choose declares the option that selects a type, and returns the type's own name. It refuses one
// that is lacking, unless the table has gained that name.
func (t Table[V]) Choose(db *options.DB, option, def, help string, lacking ...Lack) string {
	choices := t.Names()
	for _, entry := range t {
		choices = append(choices, entry.Aliases...)
	}
	chosen := db.Choice(option, def, help, choices...)
	for _, lack := range lacking {
		if !slices.Contains(choices, lack.Name) {
			db.Lacks(option, lack.Name, lack.Feature)
		}
	}
	if entry, err := t.Find(chosen); err == nil {
		return entry.Name
	}
	return def
}
