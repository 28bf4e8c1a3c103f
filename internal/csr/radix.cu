// One pass of a stable radix sort, by the digit of that many bits at a shift. A block has a tile of the
// keys. Once the counts of each digit in each tile have been scanned, they say where the keys go.

constexpr int PER_THREAD = 16, TILE = PER_THREAD * BLOCK;

struct Digit {
  i64 shift, bits;

  int values() const { return 1 << bits; }  // at most BLOCK
  int of(int key) const { return key >> int(shift) & (values() - 1); }

  // lanes_like returns the lanes that have this one's digit. __match_any_sync is slower where many differ.
  u32 lanes_like(int digit) const {
    u32 like = ALL_LANES;
    UNROLL for (int bit = 1; bit < BLOCK; bit *= 2) {
      const u32 set = __ballot_sync(ALL_LANES, digit & bit);
      like &= digit & bit ? set : ~set;
    }
    return like;
  }
};

// This thread's digit's count in the block's tile.
inline i64 own_count() { return i64(threadIdx.x) * gridDim.x + blockIdx.x; }

BLOCK_KERNEL count_digits(int n, Digit digit, const int* __restrict__ keys, int* counts) {
  __shared__ int found[BLOCK];
  const int length = min(i64(TILE), n - i64(blockIdx.x) * TILE);
  int key[PER_THREAD];
  keys += i64(blockIdx.x) * TILE;
  UNROLL for (int u = 0; u < PER_THREAD; u++) key[u] = keys[min(u * BLOCK + int(threadIdx.x), length - 1)];
  found[threadIdx.x] = 0;
  __syncthreads();
  UNROLL for (int u = 0; u < PER_THREAD; u++) {
    if (u * BLOCK + threadIdx.x < length) atomicAdd(found + digit.of(key[u]), 1);
  }
  __syncthreads();
  if (threadIdx.x < digit.values()) counts[own_count()] = found[threadIdx.x];
}

// move_keys sorts a tile in shared memory, so that each digit's keys leave it together. Without source
// the keys are still in their first order.
RESIDENT_KERNEL(4)
move_keys(int n, Digit digit, const int* __restrict__ keys, const int* __restrict__ source,
          const int* __restrict__ places, int* __restrict__ to_keys, int* __restrict__ to_source) {
  __shared__ int next[WARPS][BLOCK], offset[BLOCK], tile_keys[TILE], tile_source[TILE];
  const int tile = blockIdx.x * TILE, length = min(TILE, n - tile);
  const int warp = threadIdx.x / WARP, first = warp * PER_THREAD * WARP + lane();
  const int place = threadIdx.x < digit.values() ? places[own_count()] : 0;
  int key[PER_THREAD], rank[PER_THREAD];
  // The padding has the last digit and the last positions, so it stays at the end.
  UNROLL for (int u = 0; u < PER_THREAD; u++) key[u] = first + u * WARP < length ? keys[tile + first + u * WARP] : -1;
  UNROLL for (int w = 0; w < WARPS; w++) next[w][threadIdx.x] = 0;
  __syncthreads();

  UNROLL for (int u = 0; u < PER_THREAD; u++) {
    if (first - lane() + u * WARP >= length) break;
    const u32 like = digit.lanes_like(digit.of(key[u]));
    const int leader = __ffs(like) - 1;
    const int before = lane() == leader ? atomicAdd(&next[warp][digit.of(key[u])], __popc(like)) : 0;
    rank[u] = from_lane(before, leader) + __popc(like & lanes_below());
  }
  __syncthreads();

  u32 in_warp[WARPS], in_tile = 0, all;
  UNROLL for (int w = 0; w < WARPS; w++) in_tile += in_warp[w] = next[w][threadIdx.x];
  u32 before = threads_below(in_tile, all);
  offset[threadIdx.x] = place - before;
  UNROLL for (int w = 0; w < WARPS; w++) next[w][threadIdx.x] = before, before += in_warp[w];
  __syncthreads();

  UNROLL for (int u = 0; u < PER_THREAD; u++) {
    if (first + u * WARP >= length) break;
    rank[u] += next[warp][digit.of(key[u])];
    tile_keys[rank[u]] = key[u];
  }
  int from[PER_THREAD];
  UNROLL for (int u = 0; u < PER_THREAD; u++) {
    const int at = tile + min(first + u * WARP, length - 1);
    from[u] = source ? source[at] : at;
  }
  UNROLL for (int u = 0; u < PER_THREAD; u++) {
    if (first + u * WARP < length) tile_source[rank[u]] = from[u];
  }
  __syncthreads();

  _Pragma("unroll 4") for (int at = threadIdx.x; at < length; at += BLOCK) {
    const int to = offset[digit.of(tile_keys[at])] + at;
    to_keys[to] = tile_keys[at], to_source[to] = tile_source[at];
  }
}

// find_starts says where the sorted keys reach each value up to last, and copies the last answer to total.
KERNEL find_starts(int n, int last, const int* sorted, int* start, i64* total) {
  FOR_EACH(key, i64(last) + 1) {
    start[key] = first_from(sorted, 0, n, key);
    if (total && key == last) *total = start[key];
  }
}
