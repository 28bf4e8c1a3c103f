// A team for each system and each of its right-hand sides. A block without factors gets NaN.
template <bool TRANSPOSED>
void solve_all(i64 count, int vectors, const T* entries, const int* steps, const int* faults, Vectors x, Vectors b) {
  const i64 team = thread_index() / LANES, system = min(vectors == 1 ? team : team / vectors, count - 1);
  const int vector = team - system * vectors;
  const bool failed = faults[system];
  Substitution<LANES>(entries + system * N * N, steps + system * N, vector < vectors)
      .template solve<TRANSPOSED>(
          [&](int i) { return b.get(system * N + i, vector); },
          [&](int i, T unknown) { x.set(system * N + i, vector, failed ? T(__int_as_float(MAX_INT)) : unknown); });
}

BLOCK_KERNEL solve(const Scalar* gate, i64 count, int vectors, const T* entries, const int* steps, const int* faults,
                   Vectors x, Vectors b) {
  if (!closed(gate)) solve_all<false>(count, vectors, entries, steps, faults, x, b);
}

BLOCK_KERNEL solve_transposed(const Scalar* gate, i64 count, int vectors, const T* entries, const int* steps,
                              const int* faults, Vectors x, Vectors b) {
  if (!closed(gate)) solve_all<true>(count, vectors, entries, steps, faults, x, b);
}
