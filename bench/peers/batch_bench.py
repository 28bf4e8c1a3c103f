#!/usr/bin/env python3
"""Print the seconds that LAPACK takes to factor and solve many dense blocks, by the faster of two loops.

    batch_bench.py STEM ORDER BLOCKS PROCESSES RUNS

The blocks of STEM.mtx.gz and STEM_b.mtx.gz are repeated, and shared out among the processes.
"""
import multiprocessing
import sys
import time

import numpy as np
from scipy.io import mmread
from scipy.linalg import lapack


def numpy_loop(a, b):
    np.linalg.solve(a, b)


def scipy_loop(a, b):
    for block, rhs in zip(a, b):
        lapack.dgesv(block, rhs)


def work(stem: str, order: int, count: int, runs: int, barrier, times) -> None:
    whole = mmread(f"{stem}.mtx.gz").tocsr()
    by_columns = np.array([whole[k:k + order, k:k + order].toarray().T for k in range(0, whole.shape[0], order)])
    a = np.resize(by_columns, (count, order, order)).transpose(0, 2, 1)
    rhs = mmread(f"{stem}_b.mtx.gz")
    b = np.resize(rhs.toarray() if hasattr(rhs, "toarray") else rhs, (count, order, 1))
    for loop in [numpy_loop, scipy_loop] * runs:
        barrier.wait()
        start = time.perf_counter()
        loop(a, b)
        if barrier.wait() == 0:
            times.put(time.perf_counter() - start)


def main() -> None:
    stem, order, count, processes, runs = sys.argv[1], *map(int, sys.argv[2:])
    barrier, times = multiprocessing.Barrier(processes, timeout=600), multiprocessing.Queue()
    for _ in range(processes):
        multiprocessing.Process(target=work, args=(stem, order, count // processes, runs, barrier, times)).start()
    print(min(times.get(timeout=600) for _ in range(2 * runs)))


if __name__ == "__main__":
    main()
