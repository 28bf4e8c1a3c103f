KERNEL round_parts(int n, const double* __restrict__ values, float* __restrict__ rounded) {
  FOR_EACH(k, n) rounded[k] = float(values[k]);
}

KERNEL widen_parts(int n, const float* __restrict__ rounded, double* __restrict__ values) {
  FOR_EACH(k, n) values[k] = rounded[k];
}
