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
          ((volatile int*)seen)[slot] = found;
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
    const int first = start[i], length = start[i + 1] - first, count = 2 * side + 1;
    for (int k = 0; k < count && length < count; k++) diagonals[i64(k) * stride + i] = T(0);
    const auto offset = [&](int k) {
      return k < side ? -distances[side - 1 - k] : k > side ? distances[k - side - 1] : 0;
    };
    int k = 0;
#pragma unroll 4
    for (int e = first; e < first + length; e++, k++) {
      while (length < count && offset(k) < index[e] - i) k++;
      diagonals[i64(k) * stride + i] = values[e];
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
