// Builds the form that stencil.cuh describes, a thread for each row.

constexpr int SLOTS = 256;

// find_diagonals puts column − row + rows of each entry in a hash table, and counts them after it. It stops beyond
// most.
KERNEL find_diagonals(int rows, int most, const int* start, const int* __restrict__ index, int* table) {
  __shared__ int seen[SLOTS];
  for (int slot = threadIdx.x; slot < SLOTS; slot += blockDim.x) seen[slot] = 0;
  __syncthreads();
  volatile int* const count = table + SLOTS;
  FOR_EACH(i, rows) {
    if (*count > most) return;
    for (int k = start[i], end = start[i + 1]; k < end; k++) {
      const int key = u32(index[k] - i + rows);
      u32 slot = u32(key) * 0x9e3779b1u >> 24;
      for (int tries = 0;; slot = (slot + 1) % SLOTS) {
        int found = ((volatile int*)seen)[slot];
        if (found == 0) {
          if (*count > most) return;
          found = ((volatile int*)table)[slot];
          if (found == 0 && (found = atomicCAS(table + slot, 0, key)) == 0) found = key, atomicAdd(table + SLOTS, 1);
          atomicExch(seen + slot, found);
        }
        if (found == key) break;
        if (++tries == SLOTS) return;
      }
    }
  }
}

KERNEL fill_diagonals(int rows, int stride, int side, const int* __restrict__ distances, const int* start,
                      const int* __restrict__ index, const T* __restrict__ values, T* __restrict__ diagonals,
                      int* mirroring) {
  if (thread_index() == 0) *mirroring = EXACT;
  FOR_EACH(i, rows) {
    int next = start[i];
    const int end = start[i + 1];
    if (end - next > 2 * side) {  // a full row, whose loads need not wait for each other
#pragma unroll 4
      for (int k = 0; k <= 2 * side; k++) diagonals[i64(k) * stride + i] = values[next + k];
      continue;
    }
    // The lanes keep in step, so that their stores are side by side.
    int upcoming = next < end ? index[next] : -1;
    for (int k = 0; k <= 2 * side; k++) {
      const i64 column = k < side ? i - distances[side - 1 - k] : k > side ? i + distances[k - side - 1] : i;
      const bool stored = next < end && upcoming == column;
      diagonals[i64(k) * stride + i] = stored ? values[next] : T(0);
      if (stored && ++next < end) upcoming = index[next];
    }
  }
}

KERNEL mirror_diagonals(int rows, int stride, int side, const int* __restrict__ distances,
                        const T* __restrict__ diagonals, signed char* __restrict__ steps, int* mirroring) {
  int worst = EXACT;
  FOR_EACH(i, rows) {
#pragma unroll 4
    for (int k = 0; k < side; k++) {
      const i64 j = i - distances[side - 1 - k];
      const T own = diagonals[i64(k) * stride + i];
      const T twin = j >= 0 ? conj(diagonals[i64(2 * side - k) * stride + j]) : own;
      const i64 apart = real(own) == real(twin) ? 0 : u64(bits_of(real(own))) - u64(bits_of(real(twin)));
      steps[i64(k) * stride + i] = apart;
      worst = max(worst, apart != (signed char)apart || imag(own) != imag(twin) ? NOT_MIRRORED : int(apart != 0));
    }
  }
  worst = warp_max(worst);
  if (lane() == 0 && worst > *(volatile int*)mirroring) atomicMax(mirroring, worst);
}
