#!/usr/bin/env python3
"""Time a peer's operations on vectors, matrices and files, and print a line of JSON for each job: seconds, by step.

    algebra_bench.py SciPy|PETSc|CuPy '[{"Task": "assemble|galerkin|block|operations|files", "A": FILE, ...}, ...]'

Matrices are in PETSc's binary format. Triplets are all rows, then all columns, in native int32.
PETSc may run under mpiexec. A job that the peer cannot do gives an empty object.
"""
import ctypes as c
import gzip
import json
import sys
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.linalg.blas
import scipy.sparse

from problems import read

RUNS = 3


class SciPy:
    arrays, sparse, prints = np, scipy.sparse, True

    def wait(self) -> None:
        pass

    def best(self, work, batch: int = 1) -> float:
        """The least seconds for work, after a run that warms up."""
        times = []
        for _ in range(1 + RUNS):
            self.wait()
            start = time.perf_counter()
            for _ in range(batch):
                work()
            self.wait()
            times.append((time.perf_counter() - start) / batch)
        return min(times[1:])

    def matrix(self, path: str, scalar: str = "float64"):
        return self.sparse.csr_matrix(read(Path(path))[0].astype(scalar, copy=False))

    def assemble(self, job: dict) -> dict:
        row, col = self.arrays.asarray(np.fromfile(job["A"], np.int32).reshape(2, -1))
        values, shape = self.arrays.ones(row.size), (int(row.max()) + 1,) * 2
        return {"assemble": self.best(lambda: self.sparse.coo_matrix((values, (row, col)), shape=shape).tocsr())}

    def galerkin(self, job: dict) -> dict:
        a, p = self.matrix(job["A"], job["Scalar"]), self.matrix(job["P"], job["Scalar"])
        r, ap = p.T.tocsr(), a @ p
        times = {"R": self.best(lambda: p.T.tocsr()), "AP": self.best(lambda: a @ p), "R·AP": self.best(lambda: r @ ap)}
        return times | {"total": sum(times.values())}

    def block(self, job: dict) -> dict:
        a, times = self.matrix(job["A"]), {}
        for width in job["Widths"]:
            for layout, order in ("rows", "C"), ("columns", "F"):
                times[f"{layout}{width}"] = self.block_seconds(a, self.arrays.ones((a.shape[1], width), order=order))
        return times

    def block_seconds(self, a, x) -> float:
        return self.best(lambda: a @ x)

    def each(self, work) -> float:
        """The least seconds for work, waiting for it each time."""
        def waited():
            work()
            self.wait()

        waited()
        start = time.perf_counter()
        waited()
        once = time.perf_counter() - start
        batch = self.batch(once)
        return self.best(waited, batch) if batch else once

    def batch(self, seconds: float) -> int:
        return 0 if seconds > 0.1 else 1 + int(min(3e-3 / seconds, 1000))

    def axpy(self, x):
        call = scipy.linalg.blas.get_blas_funcs("axpy", (x,))
        return lambda a, y: call(x, y, a=a)

    def operations(self, job: dict) -> dict:
        xp, a = self.arrays, self.matrix(job["A"], job["Scalar"])
        n, b = a.shape[0], a.copy()
        x, y, z = (xp.asarray((np.random.default_rng(seed).random(n) + 0.5).astype(a.dtype)) for seed in range(3))
        half = xp.arange(n // 2)
        axpy, d, identity = self.axpy(x), self.sparse.diags(x).tocsr(), self.sparse.identity(n, a.dtype, "csr")
        work = {
            "set": lambda: z.fill(0.5), "copy": lambda: xp.copyto(z, x), "scale": lambda: xp.multiply(z, -1, z),
            "axpy": lambda: axpy(0.5, z), "waxpy": lambda: xp.add(xp.multiply(x, 0.5, z), y, z),
            "multiply": lambda: xp.multiply(x, y, z), "divide": lambda: xp.divide(x, y, z), "reciprocal": lambda: xp.reciprocal(x, z),
            "conj": lambda: xp.conjugate(x, z), "abs": lambda: xp.abs(x, z), "sqrt": lambda: xp.sqrt(z, z),
            "dot": lambda: xp.vdot(x, y).item(), "sum": lambda: x.sum().item(), "norm 1": lambda: xp.linalg.norm(x, 1).item(),
            "norm 2": lambda: xp.linalg.norm(x).item(), "norm inf": lambda: xp.linalg.norm(x, np.inf).item(),
            "two axpy and a dot": lambda: (axpy(0.5, z), axpy(1e-6, y), xp.vdot(z, y).item()),
            "product": lambda: a @ x, "transposed product": lambda: a.T @ x, "diagonal": a.diagonal,
            "matrix norm 1": lambda: abs(a).sum(0).max().item(), "matrix norm inf": lambda: abs(a).sum(1).max().item(),
            "frobenius": lambda: xp.linalg.norm(a.data).item(), "is symmetric": lambda: (a != a.T.tocsr()).nnz,
            "matrix scale": lambda: xp.multiply(b.data, -1, b.data), "shift": lambda: b + identity, "diagonal scale": lambda: d @ b @ d,
            "matrix axpy": lambda: b + 0.5 * a, "duplicate": a.copy, "transpose": lambda: a.T.tocsr(), "to csc": a.tocsc,
            "submatrix": lambda: a[half][:, half], "square": lambda: a @ a,
        }
        times = {}
        for name, run in work.items():
            try:
                times[name] = self.each(run)
            except (MemoryError, NotImplementedError, RuntimeError, TypeError, ValueError) as error:
                print(name, error, file=sys.stderr)
        return times

    def files(self, job: dict) -> dict:
        path = job["A"]
        if path.endswith(".petsc"):
            return {}
        a = scipy.io.mmread(path).tocsr()

        def write():
            with gzip.open(path, "wb", 1) if path.endswith(".gz") else open(path, "wb") as file:
                scipy.io.mmwrite(file, a, symmetry="general")

        return {"read": self.each(lambda: scipy.io.mmread(path).tocsr()), "write": self.each(write)}


class CuPy(SciPy):
    FLOAT64, INDEX32, BY_COLUMNS, BY_ROWS, CSR_ALGORITHMS = 1, 2, 1, 2, (4, 6, 12)

    def __init__(self):
        import cupy
        import cupyx.scipy.sparse

        self.arrays, self.sparse = cupy, cupyx.scipy.sparse

    def wait(self) -> None:
        self.arrays.cuda.Device().synchronize()

    def axpy(self, x):
        from cupy import cublas

        return lambda a, y: cublas.axpy(a, x, y)

    def galerkin(self, job: dict) -> dict:
        try:
            return super().galerkin(job)
        except (MemoryError, RuntimeError) as error:  # cuSPARSE's memory grows with the number of terms
            print(job["A"], error, file=sys.stderr)
            return {}
        finally:
            self.arrays.get_default_memory_pool().free_all_blocks()

    def block_seconds(self, a, x) -> float:
        """The best of cuSPARSE's algorithms, preprocessed, with descriptors kept between calls."""
        want = a @ x[:, -1].copy()  # also makes CuPy load cuSPARSE
        lib, y, times = c.CDLL("libcusparse.so.12"), self.arrays.empty_like(x), []
        handle, matrix, source, target = (c.c_void_p() for _ in range(4))
        lib.cusparseCreate(c.byref(handle))
        lib.cusparseCreateCsr(c.byref(matrix), *map(c.c_int64, (*a.shape, a.nnz)),
                              *(c.c_void_p(v.data.ptr) for v in (a.indptr, a.indices, a.data)),
                              self.INDEX32, self.INDEX32, 0, self.FLOAT64)
        leading, order = (x.shape[1], self.BY_ROWS) if x.flags.c_contiguous else (x.shape[0], self.BY_COLUMNS)
        for descriptor, v in (source, x), (target, y):
            lib.cusparseCreateDnMat(c.byref(descriptor), *map(c.c_int64, (*v.shape, leading)),
                                    c.c_void_p(v.data.ptr), self.FLOAT64, order)
        one, zero, size = c.c_double(1), c.c_double(0), c.c_size_t()
        for algorithm in self.CSR_ALGORITHMS:
            args = (handle, 0, 0, c.byref(one), matrix, source, c.byref(zero), target, self.FLOAT64, algorithm)
            if lib.cusparseSpMM_bufferSize(*args, c.byref(size)):
                continue
            scratch = self.arrays.empty(size.value + 8, np.uint8)
            args += (c.c_void_p(scratch.data.ptr),)
            lib.cusparseSpMM_preprocess(*args)
            y.fill(np.nan)
            if lib.cusparseSpMM(*args) == 0 and self.arrays.allclose(y[:, -1], want, atol=1e-10 * float(abs(a.data).max())):
                times.append(self.best(lambda: lib.cusparseSpMM(*args), batch=5))
        lib.cusparseDestroy(handle)
        return min(times, default=0.0)


class PETSc(SciPy):
    def __init__(self):
        from petsc4py import PETSc as petsc

        self.petsc, self.prints = petsc, petsc.COMM_WORLD.rank == 0

    def wait(self) -> None:
        self.petsc.COMM_WORLD.barrier()

    def matrix(self, path: str, scalar: str = "float64"):
        viewer = self.petsc.Viewer().createBinary(path)
        return self.petsc.Mat().load(viewer)

    def batch(self, seconds: float) -> int:
        """By one clock, so that all ranks agree."""
        v = self.petsc.Vec().createMPI((1, None))
        v.setArray([seconds])
        return super().batch(v.max()[1])

    def operations(self, job: dict) -> dict:
        if job["Scalar"] != "float64":
            return {}
        a, norm = self.matrix(job["A"]), self.petsc.NormType
        b, (x, y), z = a.copy(), a.createVecs(), a.createVecLeft()
        x.setRandom(), y.setRandom()
        ones = z.duplicate()
        ones.set(1)
        same, (lo, hi) = self.petsc.Mat.Structure.SAME_NONZERO_PATTERN, a.getOwnershipRange()
        half = self.petsc.IS().createGeneral(np.arange(lo, min(hi, a.getSize()[0] // 2), dtype=self.petsc.IntType))
        work = {  # it remembers norms, so those of vectors are left to NumPy
            "copy": lambda: x.copy(z), "scale": lambda: z.scale(-1), "axpy": lambda: z.axpy(0.5, x), "waxpy": lambda: z.waxpy(0.5, x, y),
            "multiply": lambda: z.pointwiseMult(x, y), "divide": lambda: z.pointwiseDivide(x, y), "dot": lambda: x.dot(y), "sum": x.sum,
            "two axpy and a dot": lambda: (z.axpy(0.5, x), y.axpy(1e-6, x), z.dot(y)),
            "product": lambda: a.mult(x, z), "transposed product": lambda: a.multTranspose(x, z), "diagonal": lambda: a.getDiagonal(z),
            "matrix norm 1": lambda: a.norm(norm.NORM_1), "matrix norm inf": lambda: a.norm(norm.NORM_INFINITY),
            "frobenius": lambda: a.norm(norm.NORM_FROBENIUS), "matrix scale": lambda: b.scale(-1), "shift": lambda: b.shift(1),
            "diagonal scale": lambda: b.diagonalScale(ones, ones), "matrix axpy": lambda: b.axpy(0.5, a, same),
            "duplicate": lambda: a.copy().destroy(), "transpose": lambda: a.transpose(self.petsc.Mat()).destroy(),
            "submatrix": lambda: a.createSubMatrix(half, half).destroy(), "square": lambda: a.matMult(a).destroy(),
        }
        return {name: self.each(run) for name, run in work.items()}

    def galerkin(self, job: dict) -> dict:
        a, p = self.matrix(job["A"]), self.matrix(job["P"])
        return {"AP": self.best(lambda: a.matMult(p).destroy()), "total": self.best(lambda: a.ptap(p).destroy())}

    def block(self, job: dict) -> dict:
        a, times = self.matrix(job["A"]), {}
        for width in job["Widths"]:
            x = self.petsc.Mat().createDense((a.getSizes()[1], (None, width)))
            x.setUp()
            x.getDenseArray()[:] = 1
            x.assemble()
            y = a.matMult(x)
            times[f"rows{width}"] = times[f"columns{width}"] = self.best(lambda: a.matMult(x, result=y))
            x.destroy(), y.destroy()
        return times


def main() -> None:
    peer = {"SciPy": SciPy, "CuPy": CuPy, "PETSc": PETSc}[sys.argv[1]]()
    for job in json.loads(sys.argv[2]):
        times = getattr(peer, job["Task"])(job)
        if peer.prints:
            print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main()
