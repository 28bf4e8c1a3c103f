KERNEL pick(int n, const int* __restrict__ listed, const T* __restrict__ src, T* __restrict__ dst, const Scalar* gate) {
  if (closed(gate)) return;
  FOR_EACH(k, n) dst[k] = src[listed[k]];
}

// sum_copies adds each index's places from lo up to hi, of which src holds the first at 0.
KERNEL sum_copies(int n, int lo, int hi, const int* __restrict__ copy_start, const int* __restrict__ copies,
                  const T* __restrict__ src, T* __restrict__ dst, const Scalar* gate) {
  if (closed(gate)) return;
  FOR_EACH(i, n) {
    T sum = T(0);
    for (int copy = copy_start[i]; copy < copy_start[i + 1]; copy++) {
      const int place = copies[copy];
      if (lo <= place && place < hi) sum += src[place - lo];
    }
    dst[i] = sum;
  }
}
