// Blocks of order N. LANES is the least power of two from N on, or else a warp.

// A TEAM_KERNEL runs in blocks of THREADS, of which at least that many fit on a processor.
#define TEAM_KERNEL(blocks) extern "C" __global__ void __launch_bounds__(THREADS, blocks)

// Rows that are PADDED elements apart can be read 16 bytes at a time.
constexpr int PADDED = (N + 3) & -4;

struct Blocks {
  const int *start, *index;
  int* positions;  // of entry (i, j) in a block's values at j·N + i, or -1
  const T* values;
  i64 entries, count;

  // stage copies the values of up to SYSTEMS blocks to shared memory, with all loads in flight at once.
  template <int SYSTEMS, int THREADS>
  void stage(T* staged, i64 first) const {
    constexpr int EACH = (SYSTEMS * N * N + THREADS - 1) / THREADS;
    const int total = min(i64(SYSTEMS), count - first) * entries;
    const T* from = values + first * entries + threadIdx.x;
    T loaded[EACH];
    UNROLL for (int k = 0; k < EACH; k++) loaded[k] =
        k * THREADS + threadIdx.x < total ? streaming(from + k * THREADS) : T(0);
    UNROLL for (int k = 0; k < EACH; k++) {
      if (k * THREADS + threadIdx.x < total) staged[k * THREADS + threadIdx.x] = loaded[k];
    }
  }

  // spread makes row i of a staged block dense. A row that does not exist is zeros.
  void spread(T* row, const T* staged, int i, bool exists) const {
    UNROLL for (int j = 0; j < N; j++) {
      const int at = exists ? __ldg(positions + j * N + i) : -1;
      row[j] = at >= 0 ? staged[at] : T(0);
    }
  }
};

KERNEL prepare(Blocks a, int* counter) {
  if (counter && thread_index() == 0) *counter = 0;
  FOR_EACH(k, a.positions ? i64(N) * N : 0) {
    const int i = k % N, j = k / N, at = first_from(a.index, a.start[i], a.start[i + 1], j);
    a.positions[k] = at < a.start[i + 1] && a.index[at] == j ? at : -1;
  }
}

// meet is a barrier for a block of that many threads, or for the teams of a warp.
template <int THREADS>
void meet() {
  if (THREADS > WARP) {
    __syncthreads();
  } else {
    __syncwarp();
  }
}

// across_team combines the values of a block of that many threads, or of each team of a warp.
template <int THREADS, class V, class Combine>
V across_team(V x, Combine combine) {
  UNROLL for (int bits = (THREADS < WARP ? THREADS : WARP) / 2; bits > 0; bits /= 2) x =
      combine(x, from_lane_xor(x, bits));
  if constexpr (THREADS > WARP) {
    __shared__ V of_warp[THREADS / WARP];
    __syncthreads();
    if (lane() == 0) of_warp[threadIdx.x / WARP] = x;
    __syncthreads();
    x = of_warp[0];
    UNROLL for (int w = 1; w < THREADS / WARP; w++) x = combine(x, of_warp[w]);
  }
  return x;
}
template <int THREADS, class V>
V team_sum(V x) {
  return across_team<THREADS>(x, [](V a, V b) { return a + b; });
}
template <int THREADS, class V>
V team_max(V x) {
  return across_team<THREADS>(x, [](V a, V b) { return max(a, b); });
}

// size is within a factor of √2 of the modulus.
inline double size(T v) { return fmax(fabs(double(real(v))), fabs(double(imag(v)))); }
