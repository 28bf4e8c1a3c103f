package log

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTraceShowsWhatHappenedWhen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		l := New(Config{View: "trace", Output: &out})
		time.Sleep(time.Millisecond)
		solve := l.Begin("KSPSolve")
		time.Sleep(2 * time.Millisecond)
		l.Copy(Copy{ToDevice: true, Bytes: 8, Time: 2 * time.Millisecond, What: "vector"})
		time.Sleep(5 * time.Millisecond)
		l.Record("MatMult", Work{Device: true, Time: 3 * time.Millisecond, Ago: time.Millisecond})
		solve.End()
		equal(t, l.Close(), nil)
		var trace struct{ TraceEvents []slice }
		equal(t, json.Unmarshal([]byte(out.String()), &trace), nil)
		for _, want := range []slice{
			{Name: "KSPSolve", Start: 1000, Duration: 7000, Track: spanTrack},
			{Name: "vector", Start: 1000, Duration: 2000, Track: copyTrack},
			{Name: "MatMult", Start: 4000, Duration: 3000, Track: deviceTrack},
		} {
			if !slices.ContainsFunc(trace.TraceEvents, func(s slice) bool {
				return s.Phase == "X" && s.Name == want.Name && s.Start == want.Start && s.Duration == want.Duration && s.Track == want.Track
			}) {
				t.Errorf("no %+v in %s", want, &out)
			}
		}
	})
}
