KERNEL scatter(const Scalar* gate, int n, const int* __restrict__ place, const T* __restrict__ from,
               T* __restrict__ to) {
  if (closed(gate)) return;
#pragma unroll 4
  FOR_EACH(i, n) to[streaming(place + i)] = from[i];
}
