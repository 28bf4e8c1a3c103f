package main

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/tandem-linalg/tandem/device"
)

// The peers' programs travel inside the binary, so that it runs from any folder.
//
//go:embed peers/*.py peers/*.c
var peerSources embed.FS

// A peerJob is a system, and what to do with it in PETSc's options. A peer's program takes a file
// and the options for each job, and prints a [measurement] for each as JSON.
type peerJob struct {
	system
	options string
}

func (b *bench) peerFile(name string) string { return filepath.Join(b.data, "peers", name) }

func (b *bench) installPeers() error {
	if err := os.MkdirAll(b.peerFile(""), 0o777); err != nil {
		return err
	}
	entries, err := fs.ReadDir(peerSources, "peers")
	for _, entry := range entries {
		source, readErr := peerSources.ReadFile("peers/" + entry.Name())
		err = cmp.Or(err, readErr, os.WriteFile(b.peerFile(entry.Name()), source, 0o666))
	}
	return err
}

// runPeer returns the name of the side's peer and a measurement for each job. Those are zero if
// the peer was not asked for, is not installed, or cannot do the job.
func (b *bench) runPeer(jobs []peerJob) (name string, results []measurement, err error) {
	name, find := "PETSc", b.findPETSc
	if b.side == device.GPU {
		name, find = "CuPy", b.findCuPy
	}
	results = make([]measurement, len(jobs))
	if !b.peers || len(jobs) == 0 {
		return name, results, nil
	}
	command, err := find()
	if command == nil || err != nil {
		return name, results, err
	}
	results, err = runJobs[measurement](b, name, command, jobs)
	return name, results, err
}

// runJobs runs a peer's program, and returns what it prints for each job.
func runJobs[M any](b *bench, name string, command []string, jobs []peerJob) ([]M, error) {
	results := make([]M, len(jobs))
	var systems []system
	for _, job := range jobs {
		systems = append(systems, job.system)
		command = append(command, b.fileOf(job.Name), fmt.Sprintf("%s -mat_block_size %d", job.options, job.BlockSize))
	}
	if err := b.export(systems); err != nil {
		return results, err
	}
	b.say("running %s", name)
	text, err := output(command...)
	decoder := json.NewDecoder(bytes.NewReader(text))
	for i := range results { // a peer that failed may have done some
		err = cmp.Or(err, decoder.Decode(&results[i]))
	}
	return results, err
}

// findCuPy returns the command that runs CuPy, or nil.
func (b *bench) findCuPy() ([]string, error) {
	if !pythonHas("cupy") {
		b.say("CuPy is skipped: %s does not have it, and TANDEM_PYTHON can name another", python())
		return nil, nil
	}
	return []string{python(), b.peerFile("cupy_bench.py")}, nil
}

// findPETSc builds PETSc's program and returns the command that runs it with a rank for each of
// Tandem's threads, or nil.
func (b *bench) findPETSc() ([]string, error) {
	prefix := os.Getenv("TANDEM_PETSC_PREFIX")
	if prefix == "" {
		b.say("PETSc is skipped: TANDEM_PETSC_PREFIX does not name its conda environment")
		return nil, nil
	}
	program, lib := b.peerFile("petsc_bench"), filepath.Join(prefix, "lib")
	_, err := output(cmp.Or(os.Getenv("CC"), "gcc"), "-O2", b.peerFile("petsc_bench.c"), "-o", program,
		"-I"+filepath.Join(prefix, "include"), "-L"+lib, "-Wl,-rpath,"+lib, "-Wl,--allow-shlib-undefined", "-lpetsc", "-lmpi")
	command := []string{"env", "OMP_NUM_THREADS=1"}
	if ranks := b.queue.Threads(); ranks > 1 {
		command = append(command, filepath.Join(prefix, "bin", "mpiexec"), "-n", strconv.Itoa(ranks),
			"--use-hwthread-cpus", "--bind-to", "none", "--mca", "btl", "self,sm", "--mca", "pml", "ob1")
	}
	return append(command, program), err
}

func python() string {
	fallback := "python3"
	if prefix := os.Getenv("TANDEM_PETSC_PREFIX"); prefix != "" {
		fallback = filepath.Join(prefix, "bin", "python")
	}
	return cmp.Or(os.Getenv("TANDEM_PYTHON"), fallback)
}

func pythonHas(module string) bool {
	return exec.Command(python(), "-c", "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))", module).Run() == nil
}

// output runs a command and returns what it printed. Its error quotes the command's complaints.
func output(command ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &complaints
	text, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command[0], err, bytes.TrimSpace(complaints.Bytes()))
	}
	return text, err
}
