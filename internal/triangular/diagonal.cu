enum Flaw { ZERO, MISSING, NOT_FINITE, FLAWS };

KERNEL invert_diagonal(Triangle a, const T* values, T* reciprocals, u64* worst) {
  FOR_EACH(i, a.rows) {
    const int k = a.position(a.split[i], -1);
    const bool stored = k >= a.start[i] && k < a.start[i + 1] && a.index[k] == i;
    const T entry = stored ? values[k] : T(0), reciprocal = T(1) / entry;
    reciprocals[i] = reciprocal;
    if (is_finite(entry) && is_finite(reciprocal)) continue;
    atomicMax(worst, u64(a.rows - i) * FLAWS + (!stored ? MISSING : is_finite(entry) ? ZERO : NOT_FINITE));
  }
}
