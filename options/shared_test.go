package options_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/options"
)

func TestSharedPrefix(t *testing.T) {
	db, _ := parse(t, "-wall_slip 1 -wall_heat_flux 2 -wall_cells 3,4 -Inlet_slip 5 -wall_model Rough")
	inlet := db.SubOr("inlet_", "wall_")
	got := append([]int{inlet.Int("slip", 0, ""), inlet.Sub("heat_").Int("flux", 0, ""), inlet.Int("other", 9, "")}, inlet.Ints("cells", 0, 4, "")...)
	if !slices.Equal(got, []int{5, 2, 9, 3, 4}) || !slices.Equal(inlet.Sub("heat_").Names(), []string{"flux"}) {
		t.Errorf("got %v, and the names %v", got, inlet.Names())
	}
	inlet.String("model", "", "")
	inlet.Lacks("model", "smooth", "smooth walls")
	noError(t, db.CheckAll())
	if inlet.Lacks("model", "rough", "rough walls"); !errors.Is(db.Err(), options.ErrUnsupported) || !strings.Contains(db.Err().Error(), "-wall_model Rough: Tandem does not have rough walls") {
		t.Errorf("got the error %v", db.Err())
	}
	if inlet.Ints("cells", 0, 3, "") != nil || !errors.Is(db.Err(), options.ErrValue) {
		t.Errorf("got the error %v", db.Err())
	}
}
