package log

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/options"
)

func configure(t *testing.T, c Config, text string) (Config, error) {
	t.Helper()
	db, err := options.ParseString(text)
	if err != nil {
		t.Fatal(err)
	}
	c.FromOptions(db)
	return c, db.CheckAll()
}

func TestViews(t *testing.T) {
	const table, object = "Tandem log", "{"
	for _, c := range []struct{ spec, file, starts string }{
		{"", "", table}, {"true", "", table}, {"ASCII", "", table}, {":stdout", "", table}, {"::ascii_info", "", table},
		{":f.txt", "f.txt", table}, {"ascii:f.json", "f.json", table}, {"ascii:f:default", "f", table},
		{"json", "", object}, {"json:stderr", "", object}, {"json:f", "f", object}, {":f.JSON", "f.JSON", object},
	} {
		t.Run(c.spec, func(t *testing.T) {
			t.Chdir(t.TempDir())
			var out strings.Builder
			config, err := configure(t, Config{Output: &out}, "-log_view "+c.spec)
			equal(t, err, nil)
			l := New(config)
			step(l)
			equal(t, errors.Join(l.Close(), l.Close()), nil)
			text := out.String()
			if c.file != "" {
				data, err := os.ReadFile(c.file)
				equal(t, err, nil)
				equal(t, text, "")
				text = string(data)
			}
			if !strings.HasPrefix(text, c.starts) || strings.Count(text, "MatMult") != 1 {
				t.Errorf("wrong view:\n%s", text)
			}
		})
	}
}

func TestBadViewIsAnOptionError(t *testing.T) {
	t.Chdir(t.TempDir())
	for spec, says := range map[string]string{
		"log.txt": "follows a colon", "binary:f": "none of", ":f.xml:ascii_xml": "ascii_xml", ":absent/f": "no folder absent", ":.": "is a folder",
	} {
		config, err := configure(t, Config{}, "-log_view "+spec)
		if !errors.Is(err, options.ErrValue) || !strings.Contains(err.Error(), says) || config.View != "" {
			t.Errorf("-log_view %s gives %+v, %v", spec, config, err)
		}
	}
}

func TestOptionsOverwriteOnlyWhatTheySet(t *testing.T) {
	preset := Config{View: "json", Info: true}
	for text, want := range map[string]Config{"": preset, "-log_view false": {Info: true}, "-info 0": {View: "json"}} {
		got, err := configure(t, preset, text)
		equal(t, err, nil)
		equal(t, got, want)
	}
	got := preset
	got.FromOptions(nil)
	equal(t, got, preset)
}

func TestCloseReportsAFailedView(t *testing.T) {
	t.Chdir(t.TempDir())
	equal(t, errors.Is(New(Config{View: ":absent/f"}).Close(), fs.ErrNotExist), true)
	equal(t, New(Config{View: "xml"}).Close() != nil, true)
}
