package log

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tandem-linalg/tandem/options"
)

// Config says what a [Log] measures and prints. The zero value is a log that only counts copies and fallbacks.
type Config struct {
	// View turns timing on and says what Close writes, as [format][:file]. The format is ascii, for a table, json,
	// or trace, for a timeline that Perfetto opens; without one, a file ending in .json gets JSON. Empty means off.
	View string
	// Info traces every copy and fallback as it happens.
	Info bool
	// Output takes the lines of Info, and a view that names no file. If it is nil, the view goes to standard output and
	// those to standard error.
	Output io.Writer
	// Silent writes neither, as on all processes but the first.
	Silent bool
}

// FromOptions declares -log_view and -info, and overwrites the fields for those that are set.
// A bad value leaves its field alone and is reported by db.Err.
func (c *Config) FromOptions(db *options.DB) {
	spec, on := db.Optional("log_view",
		"time every operation and report at the end: bare for a table, or json, :FILE, :FILE.json, json:FILE, or trace:FILE for Perfetto")
	if on && spec == "" {
		spec = "ascii"
	}
	if on {
		if err := checkView(spec); err != nil {
			_ = db.Invalid("log_view", err.Error()) // db.Err reports it
		} else {
			c.View = spec
		}
	} else if db.Has("log_view") {
		c.View = ""
	}
	c.Info = db.Bool("info", c.Info, "trace each copy between host and device, and each fallback, with its reason")
	db.Ignore("log_summary", "its name is now -log_view")
}

// view is a parsed Config.View.
type view struct {
	json, trace bool
	file        string // a path, "stdout", "stderr", or empty for Config.Output
}

// parseView reads PETSc's form of a viewer, type:file:format.
func parseView(spec string) (view, error) {
	kind, rest, _ := strings.Cut(spec, ":")
	drive := filepath.VolumeName(rest)
	file, format, _ := strings.Cut(rest[len(drive):], ":")
	v := view{file: drive + file}
	switch strings.ToLower(kind) {
	case "":
		v.json = strings.EqualFold(filepath.Ext(file), ".json")
	case "json":
		v.json = true
	case "trace":
		v.trace = true
	case "ascii":
	default:
		return v, fmt.Errorf("the format %q is none of ascii, json and trace; a file's name follows a colon, as in :log.txt", kind)
	}
	if format != "" && format != "default" && format != "ascii_info" {
		return v, fmt.Errorf("PETSc's format %q is not available; use ascii:FILE or json:FILE", format)
	}
	return v, nil
}

// checkView finds what is wrong with a view before the run, and not after it when the measurements would be lost.
func checkView(spec string) error {
	v, err := parseView(spec)
	if err != nil {
		return err
	}
	folder := filepath.Dir(v.file)
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s", folder)
	}
	if info, err := os.Stat(v.file); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder", v.file)
	}
	return nil
}
