// LU in the factors' own memory, for blocks of any order. It passes over the zeros of each pivot's row.
BLOCK_KERNEL factor(Blocks a, Factors all) {
  const Factors f = all.of(blockIdx.x);
  const T* values = a.values + blockIdx.x * a.entries;
  for (int at = threadIdx.x; at < N * N; at += BLOCK) f.entries[at] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < N; i += BLOCK) {
    for (int at = a.start[i]; at < a.start[i + 1]; at++) f.entries[a.index[at] * N + i] = values[at];
    f.steps[i] = N;
  }

  for (int k = 0; k < N; k++) {
    __syncthreads();
    T* column = f.entries + k * N;
    i64 key = -1;
    for (int i = threadIdx.x; i < N; i += BLOCK) {
      if (f.steps[i] == N) key = max(key, i64(magnitude(column[i])) << 32 | (N - i));
    }
    const int chosen = N - int(team_max<BLOCK>(key));
    const T reciprocal = T(1) / column[chosen];
    __syncthreads();
    for (int i = threadIdx.x; i < N; i += BLOCK) {
      if (i == chosen) f.steps[i] = k, column[i] = reciprocal;
      if (f.steps[i] == N) column[i] = column[i] * reciprocal;
    }
    __syncthreads();
    for (int first = k + 1 + threadIdx.x / WARP; first < N; first += BLOCK) {
      const int mine = first + lane() * WARPS;
      const T entry = mine < N ? f.entries[mine * N + chosen] : T(0);
      for (u32 nonzeros = __ballot_sync(ALL_LANES, entry != T(0)); nonzeros; nonzeros &= nonzeros - 1) {
        const int source = __ffs(nonzeros) - 1;
        const T above = from_lane(entry, source);
        T* other = f.entries + (first + source * WARPS) * N;
        _Pragma("unroll 4") for (int i = lane(); i < N; i += WARP) {
          if (f.steps[i] == N) other[i] -= column[i] * above;
        }
      }
    }
  }

  __syncthreads();
  int fault = 0;
  for (int i = threadIdx.x; i < N; i += BLOCK) fault = max(fault, f.fault_of(i, true));
  fault = team_max<BLOCK>(fault);
  if (threadIdx.x == 0) f.report(fault);
}
