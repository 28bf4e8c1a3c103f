package matio

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// The lines of [4 1 0; 2 5 1; 0 3 6], after its title.
const (
	harwellCounts  = "4 1 1 2 0/"
	harwellIndices = "    1    3    6    8/1212323/"
	harwellValues  = " 4.00D+00 2.00D+00 1.00D+00 5.00D+00/ 3.00D 00 1.00D+00 6.00D+00/"
	harwellPlain   = "title/" + harwellCounts + "RUA 3 3 7 0/(16I5) (80I1) (1P,4D9.2)/" + harwellIndices + harwellValues
)

func withVectors(kind, lines string) string {
	return "title/9 1 1 2 5/RUA 3 3 7 0/(16I5) (80I1) (1P,4D9.2) (3F5.1)/" + kind + "/" + harwellIndices + harwellValues + lines
}

type harwellForm struct {
	name, text string
	a, b, x0   []complex128
}

func harwellForms() []harwellForm {
	type v = []complex128
	n := v{4, 1, 0, 2, 5, 1, 0, 3, 6}
	return []harwellForm{
		{"plain", harwellPlain, n, nil, nil},
		{"Rutherford-Boeing, no title", "/4 1 1 2/iua 3 3 7/(16i5)(26i3)(20i4)/1 3 6 8/1 2 1 2 3 2 3/4 2 1 5 3 1 6", n, nil, nil},
		{"numbers that touch", "t/3 1 1 1/RZA 3 3 3/(4I1) (3I1) (3E7.1)/1344/233/-2.E+00-3.0+00-50.E-1/", v{0, 2, 3, -2, 0, 5, -3, -5, 0}, nil, nil},
		{"a scale factor", "t/3 1 1 1/RRA 1 2 2/(4I2) (3I2) (1P2F8.1)/1 2 3/1 1/15.0 1.5E0/", v{1.5, 1.5}, nil, nil},
		{"numbered cards", "t/3 1 1 1/RUA 1 1 1/(2I2) (1I2) (1E4.1)/ 1 2  CARD1/ 1 CARD2/ 7.0 CARD3/", v{7}, nil, nil},
		{"Hermitian", "t/3 1 1 1/CHA 2 2 2/(4I2) (3I2) (4(E9.1))/1 3 3/1 2/1. 0. 2. 3./", v{1, 2 - 3i, 2 + 3i, 0}, nil, nil},
		{"pattern", "t/2 1 1 0/PSA 2 2 2/(4I2) (3I2)/1 3 3/1 2/", v{1, 1, 1, 0}, nil, nil},
		{"elements", "t/3 1 1 1 0/RUE 3 2 4 8/(4I2) (4I2) (8F3.0)/1 3 5/1 2 3 2/4. 2. 1. 2. 6. 1. 3. 3./", n, nil, nil},
		{"symmetric elements", "t/3 1 1 1 1/RSE 3 2 4 6/(4I2) (4I2) (8F3.0) (8F3.0)/M 1 0/1 3 5/1 2 3 2/4. -1. 2. 4. -1. 2./2. 1. 10. 3./",
			v{4, -1, 0, -1, 4, -1, 0, -1, 4}, v{2, 4, 10}, nil},
		{"two right-hand sides with guesses", withVectors("FGX 2 0", "6. 15. 24./7. 7. 7./1. 2. 4./7. 7. 7./"), n, v{6, 15, 24}, v{1, 2, 4}},
		{"sparse right-hand sides", withVectors("M 2 3", "1 3 4/312/9. 8. 7./"), n, v{8, 0, 9}, nil},
	}
}

func TestHarwellForms(t *testing.T) {
	for _, form := range harwellForms() {
		clean := text(form.text)
		for saved, content := range map[string][]byte{
			"clean": clean, "gzipped": gzipped(t, clean), "lower case": bytes.ToLower(clean),
			"on Windows":       append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...),
			"with blank lines": bytes.ReplaceAll(clean, []byte("\n"), []byte(" \t\n\n")),
			"with tabs":        bytes.ReplaceAll(clean, []byte(". "), []byte(".\t")),
		} {
			system, err := parse[complex128](content)
			if err != nil || !slices.Equal(byRows(t, system.A), form.a) || !slices.Equal(system.B, form.b) || !slices.Equal(system.X0, form.x0) {
				t.Errorf("%s, %s: got %+v, %v", form.name, saved, system, err)
			}
		}
	}
}

func TestHarwellRefusals(t *testing.T) {
	changed := func(old, with string) string { return strings.Replace(harwellPlain, old, with, 1) }
	for _, c := range []struct {
		text   string
		cause  Cause
		line   int
		phrase string
	}{
		{changed("(80I1)", "(80A1)"), ErrMalformed, 4, "(80A1)"},
		{changed(" (1P,4D9.2)", ""), ErrMalformed, 4, "needs 3"},
		{changed("    3    6", "    6    3"), ErrMalformed, 5, "do not ascend"},
		{changed("1212323", "1212324"), ErrMalformed, 6, "from 1 to 3"},
		{changed("2.00D", "2,00D"), ErrAmbiguous, 7, "decimal comma"},
		{changed("2.00D+00", "     200"), ErrAmbiguous, 7, "no decimal point"},
		{changed("2.00D+00", "2.00D+99"), ErrScalarType, 7, "overflows"},
		{changed(" 6.00D+00", ""), ErrMalformed, 8, "entries missing"},
		{changed("RUA", "RSA"), ErrAmbiguous, 3, "both (1, 2) and (2, 1)"},
		{changed("RUA 3", "RSA 4"), ErrMalformed, 3, "cannot be symmetric"},
		{changed("RUA", "CUA"), ErrScalarType, 3, "complex"},
		{changed("RUA", "QUA"), ErrUnsupported, 3, "another file"},
		{changed(" 7 0", " 2147483650 0"), ErrTooLarge, 3, "entries"},
		{withVectors("1 0", ""), ErrMalformed, 5, "does not describe"},
		{withVectors("F 1 0", "6. 15./"), ErrMalformed, 10, "right-hand sides"},
	} {
		_, err := ReadSystem[float32](save(t, text(c.text)))
		wantFault(t, err, c.cause, c.line, c.phrase)
	}
}

func FuzzHarwell(f *testing.F) {
	for _, form := range harwellForms() {
		f.Add(text(form.text))
	}
	f.Fuzz(checkAnyInput)
}
