// A pass as a kernel of its own.

inline Scalar* scalars(u64 word) { return at<Scalar>(word); }
inline void await_operands() { await_predecessor(); }

// The last block gathers the others' parts through the workspace, which is all zeros between passes.
// A part is sent as a word that is never zero, so its arrival is its own signal, and no fence is
// needed: one costs several microseconds in a busy kernel. No other block ever waits.
template <int COLUMNS, int EACH, int MAXIMA, int GROUPS>
struct GatheredSums : Sums<COLUMNS, EACH, MAXIMA> {
  // send hands in the part of any block but the last, and reports whether it did.
  bool send(u64 workspace) {
    if (blockIdx.x + GROUPS >= gridDim.x) return false;
    const double* totals = this->across_block();
    if (threadIdx.x < COLUMNS) {
      const u64 word = ~__double_as_longlong(totals[threadIdx.x]);
      *part(workspace, threadIdx.x, blockIdx.x / GROUPS) = word ? word : 1;  // one NaN for another
    }
    return true;
  }

  // gather adds the parts in the order of the blocks, not of their arrival.
  const double* gather(u64 workspace) {
    constexpr int GROUP = COLUMNS < 4 ? COLUMNS : 4, DEPTH = 3;
    const u32 senders = gridDim.x / GROUPS - 1;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < senders; first += DEPTH * BLOCK) {
      UNROLL for (int group = 0; group < COLUMNS; group += GROUP) {
        u64 words[GROUP * DEPTH];
        const auto each = [&](auto f) {
          UNROLL for (int k = 0; k < GROUP * DEPTH; k++) {
            const int c = group + k / DEPTH;
            const u32 block = first + k % DEPTH * BLOCK;
            if (c < COLUMNS && block < senders) f(words[k], c, part(workspace, c, block));
          }
        };
        for (bool missing = true; missing;) {
          missing = false;
          each([](u64& word, int, volatile u64* from) { word = *from; });
          each([&](u64 word, int, volatile u64*) { missing |= word == 0; });
        }
        each([&](u64 word, int c, volatile u64* from) {
          this->column[c] = this->join(c, this->column[c], number(~word)), *from = 0;
        });
      }
    }
    const double* totals = this->across_block();
    __syncthreads();
    return totals;
  }

  static volatile u64* part(u64 workspace, int c, u32 block) {
    return at<u64>(workspace) + (c * gridDim.x + blockIdx.x % GROUPS * (gridDim.x / GROUPS) + block);
  }
};

// A block's tiles are a grid apart. Passes take turns to run backwards, so that each starts on what the last one left
// in the cache.
inline Sweep strided_sweep(const u64* words, u32 block, int blocks) {
  const u32 n = words[WORD_LENGTH], size = words[WORD_TILE], tiles = (n + size - 1) / size;
  const bool backwards = words[WORD_BACKWARDS];
  return {int(backwards ? tiles - 1 - block : block), backwards ? -blocks : blocks, tiles};
}

// The blocks form GROUPS, in turn, each with its own systems.
template <class System, int GROUPS, int... S>
void run_pass(const u64* words, Numbers<S...> systems) {
  constexpr int SHARING = sizeof...(S), WORDS = System::WORDS, COLUMNS = System::COLUMNS;
  const u64* const w = words + blockIdx.x % GROUPS * SHARING * WORDS;
  GatheredSums<SHARING * COLUMNS, COLUMNS, System::MAXIMA, GROUPS> sums;
  const Sweep sweep = strided_sweep(words, blockIdx.x / GROUPS, gridDim.x / GROUPS);
  const u32 open = sweep_tiles<System, 2>(w, sweep, sums.column, systems);
  if (open == 0 || !System::FINISHES || sums.send(words[WORD_WORKSPACE])) return;
  const int s = threadIdx.x / WARP % SHARING;  // a warp finishes each system
  System::finish(w + s * WORDS, [&] {
    const double* totals = sums.gather(words[WORD_WORKSPACE]);
    return threadIdx.x == s * WARP && (SHARING == 1 || open >> s & 1) ? totals + s * COLUMNS : nullptr;
  });
}
