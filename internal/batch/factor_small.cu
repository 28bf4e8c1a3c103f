// LU with a thread for each row, which stays in registers.

// A system has TEAM threads, and a block of THREADS has SYSTEMS of them.
constexpr int TEAM = (N + LANES - 1) / LANES * LANES, THREADS = TEAM < WARP ? WARP : TEAM, SYSTEMS = THREADS / TEAM;
// A key is a magnitude with the row in its last bits. STAGE steps share their code.
constexpr int ROW_MASK = 127, STAGE = 2;

// Left alone, the compiler would load all of a pivot's row at once, and so halve the rows in flight.
constexpr int REGISTERS = N * sizeof(T) / 4 + 52, FITTING = 65536 / (REGISTERS * THREADS);
constexpr int RESIDENT = FITTING < 1 ? 1 : FITTING > 32 ? 32 : FITTING;

// best_key needs a barrier between its calls.
inline int best_key(int key) {
  if constexpr (TEAM < WARP) return team_max<TEAM>(key);
  key = warp_max(key);
  if constexpr (TEAM > WARP) {
    alignas(16) __shared__ int of_warp[THREADS / WARP];
    if (lane() == 0) of_warp[threadIdx.x / WARP] = key;
    __syncthreads();
    UNROLL for (int w = 0; w < TEAM / WARP; w++) key = max(key, of_warp[w]);
  }
  return key;
}

// Each step shifts the rows one place to the left as it updates them, so the column to eliminate is
// always the first, and registers need no index.
TEAM_KERNEL(RESIDENT) factor(Blocks a, Factors all) {
  __shared__ T staged[SYSTEMS * N * N];
  alignas(16) __shared__ T pivot_rows[SYSTEMS][PADDED];
  const int team = threadIdx.x / TEAM, i = threadIdx.x % TEAM;
  const i64 system = i64(blockIdx.x) * SYSTEMS + team;
  const bool exists = i < N && system < a.count;
  const Factors f = all.of(system);
  T row[N], *pivot_row = pivot_rows[team], *column = f.entries + i;

  a.stage<SYSTEMS, THREADS>(staged, system - team);
  meet<THREADS>();
  a.spread(row, staged + team * a.entries, i, exists);

  int step = i < N ? N : -1, growth = 0;
  UNROLL for (int width = N; width > 0; width -= STAGE) {
    _Pragma("unroll 1") for (int k = N - width; k < min(N, N - width + STAGE); k++, column += N) {
      const int key = step == N ? (magnitude(row[0]) | ROW_MASK) - i : -1;
      const bool chosen = best_key(key) == key;
      if (THREADS == WARP) __syncwarp();
      if (chosen) {
        UNROLL for (int j = 0; j < N; j++) {
          if (j < width) pivot_row[j] = row[j];
        }
        pivot_row[0] = T(1) / row[0], step = k;
      }
      meet<THREADS>();
      const T ratio = row[0] * pivot_row[0], multiplier = step == N ? ratio : T(0);
      growth = max(growth, magnitude(ratio));
      if (exists) *column = chosen ? pivot_row[0] : step == N ? ratio : row[0];
      UNROLL for (int j = 1; j < N; j++) {
        if (j < width) row[j - 1] = row[j] - multiplier * pivot_row[j];
      }
    }
  }

  if (exists) f.steps[i] = step;

  // A pivot can have been lost to cancellation only if something above it is far larger.
  const bool suspect = team_max<TEAM>(growth) >= magnitude(T(0.125 / f.zero_pivot));
  meet<THREADS>();
  const int fault = team_max<TEAM>(exists ? f.fault_of(i, suspect) : 0);
  if (exists && i == 0) f.report(fault);
}
