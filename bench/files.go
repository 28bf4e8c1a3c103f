package main

import (
	"errors"
	"os"

	"github.com/tandem-linalg/tandem/matio"
)

func filesTable(b *bench) error {
	names := []string{"diffusion7:5", "diffusion27:41"}
	systems, err := b.load(b.names(names, names))
	t := table{title: "Files", method: "In float64, through the page cache, best of three, in milliseconds. Tandem's writing includes a sync to the disk, and SciPy's does not."}
	for _, s := range systems {
		for _, extension := range []string{".mtx", ".mtx.gz", ".petsc"} {
			path := b.fileOf(s.Name) + ".copy" + extension
			write, writeErr := b.timeEach(func() error { return matio.WriteMatrix(path, s.A) })
			read, readErr := b.timeEach(func() error { return errorOf(matio.ReadMatrix[float64](path)) })
			theirs, peerErr := b.runAlgebraPeer("SciPy", []algebraJob{{Task: "files", A: path}})
			err = errors.Join(err, writeErr, readErr, peerErr, os.Remove(path))
			t.add("system", s.Name, "format", extension, "read", figure(1e3*read), "SciPy reads", figure(1e3*theirs[0]["read"]), "speed-up, reading", figure(theirs[0]["read"]/read),
				"write", figure(1e3*write), "SciPy writes", figure(1e3*theirs[0]["write"]), "speed-up, writing", figure(theirs[0]["write"]/write))
		}
	}
	b.show(&t)
	return err
}
