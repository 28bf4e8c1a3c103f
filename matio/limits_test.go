package matio

import (
	"encoding/binary"
	"errors"
	"runtime"
	"testing"
)

func TestMemoryFollowsTheDataAndNotTheHeader(t *testing.T) {
	const most = 4 << 20
	petsc := func(header ...uint32) []byte {
		content, err := binary.Append(nil, binary.BigEndian, append(header, 1, 1, 1, 1))
		must(t, err)
		return content
	}
	for name, content := range map[string][]byte{
		"too many entries":   text("MM coordinate real general/3 3 2147483650/1 1 1/"),
		"missing entries":    text("MM coordinate real general/2000000000 2000000000 2000000000/1 1 1/"),
		"empty rows":         text("MM coordinate real general/2000000000 2000000000 1/1 1 1/"),
		"too large an array": text("MM array real general/65537 65537/1/"),
		"a short array":      text("MM array real symmetric/40000 40000/1/"),
		"few pointers":       text("t/1 1 1 1/RUA 2000000000 2000000000 2000000000/(2I5) (2I5) (2E9.1)/1 2/"),
		"few vectors":        text(withVectors("F 999999999 0", "1. 2. 3./")),
		"a short matrix":     petsc(matrixClass, 2e9, 2e9, 2e9),
		"a short vector":     petsc(vectorClass, 2e9),
	} {
		for _, content := range [][]byte{content, gzipped(t, content)} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := parse[float64](content)
			runtime.ReadMemStats(&after)
			limit := uint64(most + runtime.GOMAXPROCS(0)*2*chunkSize)
			if used := after.TotalAlloc - before.TotalAlloc; used > limit || !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrMalformed) {
				t.Errorf("%s: %v, after allocating %d bytes", name, err, used)
			}
		}
	}
}
