package options

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// nesting matches the prefixes that PETSc gives to solvers inside solvers, to any depth.
var nesting = regexp.MustCompile(
	`^((sub|mg_levels)_(\d+_)?|mg_coarse_|mg_fine_|fieldsplit_(.+_)?|(pc_gamg_)?esteig_|redundant_|ksp_)+$`)

// ignored is a name, or with a trailing * a family of names, that is accepted and has no effect.
type ignored struct{ pattern, why string }

func (g ignored) matches(name string) bool {
	stem, family := strings.CutSuffix(g.pattern, "*")
	return name == stem || family && strings.HasPrefix(name, stem)
}

// Ignore declares a name that only tunes something that Tandem does differently. Setting it draws a warning that
// ends with why; it is not listed by -help. A trailing * matches every name that starts with the rest, except those
// that getters have declared before.
func (db *DB) Ignore(name, why string) {
	db.locked(func(s *store) {
		g := ignored{key(db.fullName(name)), why}
		if !slices.Contains(s.ignored, g) {
			s.ignored = append(s.ignored, g)
		}
		for _, set := range s.order {
			if name := key(set.name); g.matches(name) && s.declared[name] == nil {
				s.warnNoEffect(set, why)
			}
		}
	})
}

// Warn tells the user, once, something about an option that is set.
func (db *DB) Warn(name, message string) {
	db.locked(func(s *store) {
		if set := db.find(s, name); set != nil && !set.warned {
			set.warned = true
			s.warnings = append(s.warnings, warning{"-" + set.name + " " + set.value + ": " + message, set.origin})
		}
	})
}

// Invalid returns an [ErrValue] error for a value that the caller rejects, with the place where it was set.
// If the option is set, [DB.Err] reports the error too.
func (db *DB) Invalid(name, why string) error {
	err := &Error{Name: db.fullName(name), Kind: ErrValue, Cause: errors.New(why)}
	db.locked(func(s *store) {
		if set := db.find(s, name); set != nil {
			err = set.reject(err.Kind, err.Cause)
			set.err = err
		}
	})
	return join([]error{err})
}

// Lacks refuses one value of an option, in any letter case, that PETSc knows and Tandem does not have. If the
// option has that value, [DB.Err] reports an [ErrUnsupported] that names the feature. Call it after the getter.
func (db *DB) Lacks(name, value, feature string) {
	db.locked(func(s *store) {
		if set := db.find(s, name); set != nil && !db.inactive && strings.EqualFold(set.value, value) {
			set.err = set.reject(ErrUnsupported, errors.New("Tandem does not have "+feature))
		}
	})
}

// Err returns the bad values that have been met among the options under this view's prefix, or nil.
// Setting an option again clears its error.
func (db *DB) Err() error { return db.Check() }

// Check returns [DB.Err], joined with an [ErrUnknown] error for each option that nobody has declared and whose name
// starts with the view's prefix and one of spaces, such as "ksp_". Other names are left to the application.
//
// An option for a nested solver that was not built, such as -sub_pc_type beside -pc_type jacobi, is only a warning.
func (db *DB) Check(spaces ...string) error {
	var errs []error
	db.locked(func(s *store) {
		for _, set := range s.order {
			switch {
			case !db.covers(set.name):
			case set.err != nil:
				errs = append(errs, set.err)
			case slices.ContainsFunc(spaces, func(space string) bool { return db.Sub(space).covers(set.name) }):
				if !s.accept(set, key(db.prefix)) {
					errs = append(errs, set.reject(ErrUnknown, s.unknown(key(set.name), key(db.prefix))))
				}
			}
		}
	})
	return join(errs)
}

// CheckAll is [DB.Check] for a program that has declared all its options: every name under the view must be known.
func (db *DB) CheckAll() error { return db.Check("") }

// accept reports whether a setting under prefix has a known name, and warns if it is known to have no effect.
func (s *store) accept(set *setting, prefix string) bool {
	name := key(set.name)
	if s.declared[name] != nil || set.seen {
		return true
	}
	if why, ok := s.whyIgnored(name); ok {
		s.warnNoEffect(set, why)
		return true
	}
	for _, outer := range s.prefixes(prefix) {
		for _, nest := range nestings(name, outer) {
			inner := outer + name[len(nest):]
			if _, ok := s.whyIgnored(inner); ok || s.declared[inner] != nil {
				s.warnNoEffect(set, "no solver with the prefix -"+nest+" uses it")
				return true
			}
		}
	}
	return false
}

func (s *store) whyIgnored(name string) (why string, ok bool) {
	for _, g := range s.ignored {
		if g.matches(name) {
			return g.why, true
		}
	}
	return "", false
}

// prefixes returns prefix and the longer ones under which options have been declared.
func (s *store) prefixes(prefix string) []string {
	found := map[string]bool{prefix: true}
	for _, d := range s.declared {
		if p := key(d.Prefix); strings.HasPrefix(p, prefix) {
			found[p] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// nestings returns each beginning of name that would be the prefix of a solver nested in the one with prefix outer.
func nestings(name, outer string) (nests []string) {
	if !strings.HasPrefix(name, outer) {
		return nil
	}
	for i := len(outer); i < len(name); i++ {
		if name[i] == '_' && nesting.MatchString(name[len(outer):i+1]) {
			nests = append(nests, name[:i+1])
		}
	}
	return nests
}

// unknown says that name is not an option, and suggests the nearest that is, or would be in a nested solver.
func (s *store) unknown(name, prefix string) error {
	var candidates []string
	declared := s.inOrder()
	for _, d := range declared {
		candidates = append(candidates, d.Name)
	}
	for _, nest := range nestings(name, prefix) {
		for _, d := range declared {
			if key(d.Prefix) == prefix {
				candidates = append(candidates, nest+d.Name[len(d.Prefix):])
			}
		}
	}
	// A long prefix, spelt correctly, does not make two names alike.
	length := min(len(name)-len(prefix), 15)
	if guess, ok := nearest(name, candidates, length); ok {
		return fmt.Errorf("unknown option; did you mean -%s?", guess)
	}
	return errors.New("unknown option; -help lists the known ones")
}

// inOrder returns the declarations as they were made.
func (s *store) inOrder() []*declaration {
	list := make([]*declaration, len(s.declared))
	for _, d := range s.declared {
		list[d.sequence] = d
	}
	return list
}
