"""Writes the entries of each file to standard output as complex128, row by row."""

import os
import sys

import numpy as np
import petsc4py
import scipy.io
import scipy.sparse
from petsc4py import PETSc


def read(path: str):
    name = os.path.basename(path)
    if not name.endswith(".petsc"):
        return scipy.io.mmread(path)
    if name.startswith("complex"):  # which a real build cannot load, but PETSc's own module for Python can
        sys.path.append(os.path.join(petsc4py.get_config()["PETSC_DIR"], "lib", "petsc", "bin"))
        from PetscBinaryIO import PetscBinaryIO

        reader = PetscBinaryIO(precision="double", indices="32bit", complexscalars=True)
        return reader.readBinaryFile(path, mattype="scipy.sparse")[0]
    viewer = PETSc.Viewer().createBinary(path)
    if "vector" in name:
        return PETSc.Vec().load(viewer).getArray().copy()
    return PETSc.Mat().load(viewer).convert("dense").getDenseArray().copy()


for file in sys.argv[1:]:
    entries = read(file)
    entries = entries.toarray() if scipy.sparse.issparse(entries) else entries
    sys.stdout.buffer.write(np.ascontiguousarray(entries, np.complex128).tobytes())
