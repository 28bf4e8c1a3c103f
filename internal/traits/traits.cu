enum { HIGHEST, LOWEST, POSITIVE, NEGATIVE, ZERO, BANDWIDTH, SKEW, SAMPLED, DOMINANT, DIFFUSIVE, BALANCED, FINDINGS };

KERNEL traits(ROWS, const T* __restrict__ values, u32 every, int sampled_columns, int* found) {
  int mine[FINDINGS] = {};
  FOR_EACH(i, rows) {
    const T diagonal = entry(start, index, values, i, i);
    const double parts = fabs(double(real(diagonal))) + fabs(double(imag(diagonal)));
    const bool negative = real(diagonal) < 0;
    if (const int exponent = __double_as_longlong(parts) >> 52 & 2047; parts != 0) {
      mine[HIGHEST] = max(mine[HIGHEST], exponent), mine[LOWEST] = max(mine[LOWEST], 2047 - exponent);
      mine[POSITIVE] |= !negative, mine[NEGATIVE] |= negative;
    } else {
      mine[ZERO] = 1;
    }
    const int first = start[i], end = start[i + 1];
    if (first < end) mine[BANDWIDTH] = max(mine[BANDWIDTH], max(int(i) - index[first], index[end - 1] - int(i)));
    if (hash(i) > every) continue;

    const double size = modulus(diagonal);
    double others = 0, alike = 0;
    T sum = T(0);
    for (int k = first; k < first + min(end - first, sampled_columns); k++) {
      const double v = modulus(values[k]);
      sum = sum + values[k];
      const double distance = modulus(values[k] - conj(entry(start, index, values, index[k], i)));
      if (distance != 0) mine[SKEW] = max(mine[SKEW], rank(distance / fmax(size, v)));
      if (index[k] != i) others += v, alike += (real(values[k]) < 0) == negative ? v : 0;
    }
    mine[SAMPLED]++;
    mine[DOMINANT] += size > 0 && others <= 0.9 * size;
    mine[DIFFUSIVE] += size > 0 && others <= 1.5 * size && alike <= 0.25 * size;
    mine[BALANCED] += size > 0 && modulus(sum) <= 1e-4 * size;
  }
  UNROLL for (int k = 0; k < FINDINGS; k++) {
    if (k < SAMPLED) {
      raise(found + k, mine[k]);
    } else if (mine[k] != 0) {
      atomicAdd(found + k, mine[k]);
    }
  }
}
