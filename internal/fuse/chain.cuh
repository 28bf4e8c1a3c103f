// Many passes as one kernel, whose blocks all run at once; chain.go describes its words.
//
// Each block has its own copy of the scalars. After a pass it gets every block's part of the sums, and runs the
// statements itself. So the blocks agree on each bit, and wait only once for each pass.
//
// A block has the same run of rows in every pass, so it can also hold its part of some vectors.

enum { CHAIN_TIMES, CHAIN_WORKSPACE, CHAIN_LINKS, CHAIN_RANGES, CHAIN_HEADER };

// The tiles that each block has in a pass.
constexpr int WORD_ROUNDS = WORD_WORKSPACE;

extern __shared__ Scalar kept[];

inline Scalar* scalars(u64 word) { return kept + u32(word); }

// held returns where element 0 of a vector would be. The word is its place and each block's share, in bytes.
template <class T>
T* held(u64 word) {
  return (T*)((char*)kept + int(u32(word) - blockIdx.x * u32(word >> 32)));
}

inline void await_operands() {}

// The halves of a fence, which cost less than the whole.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 13
inline void release() { asm volatile("fence.release.gpu;" ::: "memory"); }
inline void acquire() { asm volatile("fence.acquire.gpu;" ::: "memory"); }
#else
inline void release() { __threadfence(); }
inline void acquire() { __threadfence(); }
#endif

// An Exchange hands each block's parts to all, through a workspace that starts as zeros. A part travels as two
// words, each half of it beside the number of the round, so its arrival is its own signal.
struct Exchange {
  volatile u64* workspace;
  u32 round = 0;

  // No block can be two rounds ahead of another, so two places for each part are enough.
  volatile u64* place(int c, int half, u32 block) const {
    return workspace + ((c * 2 + round % 2) * 2 + half) * gridDim.x + block;
  }

  void send(int c, double part) const {
    const u64 bits = __double_as_longlong(part);
    *place(c, 0, blockIdx.x) = bits << 32 | round;
    *place(c, 1, blockIdx.x) = bits >> 32 << 32 | round;
  }

  // receive has a warp join the parts of column c in a fixed order.
  template <class Join>
  double receive(int c, Join join) const {
    constexpr int DEPTH = 5;
    double sum = 0;
#pragma unroll 1
    for (u32 first = 0; first < gridDim.x; first += DEPTH * WARP) {
      u64 words[DEPTH][2];
      for (bool missing = true; __any_sync(ALL_LANES, missing);) {
        missing = false;
        UNROLL for (int k = 0; k < 2 * DEPTH; k++) {
          const u32 block = first + k / 2 * WARP + lane();
          words[k / 2][k % 2] = block < gridDim.x ? *place(c, k % 2, block) : round;
        }
        UNROLL for (int k = 0; k < 2 * DEPTH; k++) missing |= u32(words[k / 2][k % 2]) != round;
      }
      UNROLL for (int k = 0; k < DEPTH; k++) sum = join(sum, number(words[k][0] >> 32 | words[k][1] >> 32 << 32));
    }
    return across_warp(sum, join);
  }

  // totals returns once all blocks have called it. If publishes is set, each then sees what the others wrote before.
  template <int COLUMNS, int MAXIMA>
  const double* totals(Sums<COLUMNS, COLUMNS, MAXIMA>& sums, bool publishes) {
    __shared__ double joined[COLUMNS];
    const double* own = sums.across_block();
    round++;
    if (gridDim.x > 1) {
      if (threadIdx.x < COLUMNS) {
        if (publishes) release();
        send(threadIdx.x, own[threadIdx.x]);
      }
      for (int c = threadIdx.x / WARP; c < COLUMNS; c += WARPS) {
        const double sum = receive(c, [&](double a, double b) { return sums.join(c, a, b); });
        if (lane() == 0) joined[c] = sum;
      }
      if (publishes && threadIdx.x < WARP) acquire();
    }
    __syncthreads();
    return gridDim.x > 1 ? joined : own;
  }
};

template <class System>
bool run_link(const u64* w, bool publishes, Exchange& exchange) {
  Sums<System::COLUMNS, System::COLUMNS, System::MAXIMA> sums;
  const u32 rounds = w[WORD_ROUNDS], first = blockIdx.x * rounds;
  if (!sweep_tiles<System, 8>(w, Sweep{int(first), 1, first + rounds}, sums.column, Numbers<0>{})) return false;
  const double* totals = exchange.totals(sums, publishes);
  if (threadIdx.x == 0) System::finish(w, [totals] { return totals; });
  __syncthreads();
  return true;
}

// A Range is memory that the blocks keep, in units of four bytes. With no share it is scalars, and each keeps all of
// it.
struct Range {
  u32* home;
  u64 place, size, share, written;
};

// copy_ranges fills the block's copies, or takes them HOME. A warp is enough for a range of scalars.
template <bool HOME>
void copy_ranges(const u64* words) {
  const Range* ranges = (const Range*)(words + CHAIN_HEADER + words[CHAIN_LINKS]);
  for (int r = 0; r < int(words[CHAIN_RANGES]); r++) {
    const int share = ranges[r].share, before = blockIdx.x * share, rest = int(ranges[r].size) - before;
    if (HOME && (!ranges[r].written || !share && blockIdx.x > 0) || !share && r % WARPS != threadIdx.x / WARP) continue;
    u32 *const home = ranges[r].home + before, *const copy = (u32*)kept + ranges[r].place;
    const int count = share ? min(share, rest) : rest, step = share ? BLOCK : WARP;
#pragma unroll 8
    for (int j = share ? threadIdx.x : lane(); j < count; j += step) HOME ? home[j] = copy[j] : copy[j] = home[j];
  }
}

// If all passes of a shape have their words at one START, the compiler knows it, and needs no registers for them.
// Otherwise START is 0.
template <class... System, int... START>
void run_chain(const u64* words, Numbers<START...>) {
  copy_ranges<false>(words);
  __syncthreads();
  Exchange exchange{at<u64>(words[CHAIN_WORKSPACE])};
  bool open = true;
  for (u64 time = 0; open && time < words[CHAIN_TIMES]; time++) {
    for (int k = 0; open && k < int(words[CHAIN_LINKS]); k++) {
      const u32 link = words[CHAIN_HEADER + k];
      u32 shape = link >> 1 & 127;
      ((shape-- == 0 && (open = run_link<System>(words + (START ? START : link >> 8), link & 1, exchange), true)) ||
       ...);
    }
  }
  if (exchange.round > 0) copy_ranges<true>(words);  // after a round, no block is still filling its copies
}
