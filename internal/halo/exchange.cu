// add_lent adds to each target, in order, the elements of src that stand for it.
KERNEL add_lent(int n, const int* __restrict__ targets, const int* __restrict__ start, const int* __restrict__ places,
                const T* __restrict__ src, T* __restrict__ dst, const Scalar* gate) {
  if (closed(gate)) return;
  FOR_EACH(t, n) {
    T sum = dst[targets[t]];
    for (int k = start[t]; k < start[t + 1]; k++) sum += src[places[k]];
    dst[targets[t]] = sum;
  }
}
