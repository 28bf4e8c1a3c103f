package options

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
)

// DB is a view of a set of options. Views made by [DB.Sub] and [DB.When] share the options of their parent.
type DB struct {
	store     *store // nil in the views of a nil DB
	prefix    string
	shared    []string // prefixes to fall back on, in order; see SubOr
	appliesTo string   // what the options declared here configure, if that is not everything
	inactive  bool     // the user has chosen something other than appliesTo
}

// store is what the views of one database share. Its maps are keyed by full names in lower case.
type store struct {
	mu       sync.Mutex
	settings map[string]*setting
	order    []*setting // as first set
	declared map[string]*declaration
	ignored  []ignored
	args     []string
	logger   *slog.Logger
	warnings []warning // logged by unlock
	reported bool
}

// setting is the value that an option was given, and what became of it.
type setting struct {
	name   string // full, as the user spelt it
	value  string
	bare   bool // given without a value
	origin Origin
	seen   bool   // a getter has returned it, or Has has found it
	used   bool   // a getter has returned it
	warned bool   // the user has been told that it has no effect
	err    *Error // why its value was rejected
}

type warning struct {
	message string
	origin  Origin
}

// New returns a database with no options set, to be filled with [DB.Set].
func New() *DB {
	db := &DB{store: &store{settings: map[string]*setting{}, declared: map[string]*declaration{}}}
	db.requests()
	db.String(optionsFile, "", "read options from this file, in PETSc's form or, if it ends in .toml, TOML")
	return db
}

// Sub returns a view in which every name has prefix in front, after the prefix of db: in db.Sub("pressure_"),
// "ksp_type" means -pressure_ksp_type.
func (db *DB) Sub(prefix string) *DB {
	sub := db.view()
	sub.prefix, sub.shared = sub.prefix+prefix, nil
	for _, shared := range db.view().shared {
		sub.shared = append(sub.shared, shared+prefix)
	}
	return &sub
}

// SubOr is [DB.Sub] for one of several objects that share settings. An option that is not set under prefix is
// looked for under shared, unless that is empty: -fieldsplit_pc_type serves where -fieldsplit_0_pc_type is missing.
func (db *DB) SubOr(prefix, shared string) *DB {
	sub := db.Sub(prefix)
	if shared != "" {
		sub.shared = append(sub.shared, db.Sub(shared).searched()...)
	}
	return sub
}

// searched lists the prefixes under which the view looks for an option.
func (db *DB) searched() []string { return append([]string{db.Prefix()}, db.view().shared...) }

// find returns the setting that gives an option of the view its value, or nil.
func (db *DB) find(s *store, name string) (found *setting) {
	for _, prefix := range db.searched() {
		if set := s.settings[key(prefix+strings.TrimLeft(name, "-"))]; found == nil {
			found = set
		} else if set != nil {
			set.seen = true // it is overridden, not unknown
		}
	}
	return found
}

// Names lists the options that are set under the view, in lower case and without its prefix. It declares nothing.
func (db *DB) Names() (names []string) {
	db.locked(func(s *store) {
		for _, prefix := range db.searched() {
			for _, set := range s.order {
				if name, ok := strings.CutPrefix(key(set.name), key(prefix)); ok {
					names = append(names, name)
				}
			}
		}
	})
	return names
}

// Prefix returns what this view puts in front of every name.
func (db *DB) Prefix() string { return db.view().prefix }

// When returns a view for options that configure only what, such as "gmres". Its getters always declare their
// options, but unless applies is true they return the default, and warn once about an option that was set in vain.
func (db *DB) When(applies bool, what string) *DB {
	when := db.view()
	if !when.inactive {
		when.appliesTo, when.inactive = what, !applies
	}
	return &when
}

// Args returns the arguments that were neither options nor their values.
func (db *DB) Args() (args []string) {
	db.locked(func(s *store) { args = slices.Clone(s.args) })
	return args
}

// Set gives an option a value, in place of any that it has. A nil DB keeps nothing.
func (db *DB) Set(name, value string) { db.set(name, value, FromCode) }

// SetDefault gives an option a value that every other source beats, and that draws no warning if it has no effect.
func (db *DB) SetDefault(name, value string) { db.set(name, value, FromDefault) }

// SetLogger sends the warnings of every view of this database to logger. Nil selects [slog.Default].
func (db *DB) SetLogger(logger *slog.Logger) {
	db.locked(func(s *store) { s.logger = logger })
}

func (db *DB) set(name, value string, source Source) {
	db.locked(func(s *store) {
		s.put(setting{name: db.fullName(name), value: value, origin: Origin{Source: source}})
	})
}

func (db *DB) view() DB {
	if db == nil {
		return DB{}
	}
	return *db
}

func (db *DB) fullName(name string) string { return db.Prefix() + strings.TrimLeft(name, "-") }

// covers reports whether the option with this full name lies under the view's prefix.
func (db *DB) covers(name string) bool { return strings.HasPrefix(key(name), key(db.Prefix())) }

func key(name string) string { return strings.ToLower(name) }

// locked runs f on the store, if there is one.
func (db *DB) locked(f func(*store)) {
	s := db.view().store
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.unlock()
	f(s)
}

// unlock releases the store and only then logs its warnings, so that a log handler may use the database.
func (s *store) unlock() {
	warnings, logger := s.warnings, s.logger
	s.warnings = nil
	s.mu.Unlock()
	if logger == nil {
		logger = slog.Default()
	}
	for _, w := range warnings {
		logger.Warn(w.message, "origin", w.origin.String())
	}
}

func (s *store) put(given setting) {
	switch old := s.settings[key(given.name)]; {
	case old == nil:
		s.settings[key(given.name)] = &given
		s.order = append(s.order, &given)
	case given.origin.Source != FromDefault || old.origin.Source == FromDefault:
		*old = given
	}
}

// warnNoEffect tells the user, once, why an option that nothing has used has no effect.
func (s *store) warnNoEffect(set *setting, why string) {
	if set.used || set.warned || set.origin.Source == FromDefault {
		return
	}
	set.warned = true
	s.warnings = append(s.warnings, warning{"-" + set.name + " has no effect: " + why, set.origin})
}

// reject returns an error about this setting.
func (set *setting) reject(kind, cause error) *Error {
	return &Error{Name: set.name, Value: set.value, Origin: set.origin, Kind: kind, Cause: cause}
}
