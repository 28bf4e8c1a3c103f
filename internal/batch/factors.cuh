// What both factorizations share. LU in lu.go describes the factors.

// magnitude is an integer that is ordered as sizes are, to 20 bits or more, with NaN the largest.
inline int magnitude(float x) { return __float_as_int(x) & MAX_INT; }
inline int magnitude(double x) { return int(__double_as_longlong(x) >> 32) & MAX_INT; }
template <class R>
int magnitude(Complex<R> z) {
  return max(magnitude(z.re), magnitude(z.im));
}

struct Factors {
  T* entries;
  int *steps, *faults, *failures;
  double zero_pivot;

  Factors of(i64 system) const {
    return {entries + system * N * N, steps + system * N, faults + system, failures, zero_pivot};
  }

  // fault_of judges the pivot of row i, as in lu_host.go. Only a suspect row needs to be compared with
  // what was subtracted from it.
  int fault_of(int i, bool suspect) const {
    const int k = steps[i], singular = 2 * (N - k);
    const double reciprocal = size(entries[k * N + i]);
    if (!(reciprocal > 0)) return singular + 1;
    if (!is_finite(reciprocal)) return singular;
    for (int other = 0; suspect && other < N; other++) {
      const int j = steps[other];
      if (j < k && zero_pivot * size(entries[j * N + i]) * size(entries[k * N + other]) * reciprocal >= 1)
        return singular;
    }
    return 0;
  }

  void report(int fault) const {
    *faults = fault;
    if (fault) atomicAdd(failures, 1);
  }
};
